# Exponential weights with implicit exploration.
exp4ix:
  _target_: bandits_jax.Exp4IX
