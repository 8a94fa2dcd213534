# Exponential weights with implicit exploration.
exp4ix:
  _target_: bandits_jax.learners.exp4ix.Exp4IX
