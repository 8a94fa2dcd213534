# Exponential weights that are drawn back to uniform.
exp4s:
  _target_: bandits_jax.learners.exp4s.Exp4S
