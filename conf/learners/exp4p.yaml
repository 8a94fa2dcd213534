# Exponential weights over the experts' greedy policies.
exp4p:
  _target_: bandits_jax.learners.exp4p.Exp4P
