# Inverse-gap weighting on ridge regression.
square_cb:
  _target_: bandits_jax.SquareCB
  greed: 100.0
  model:
    _target_: bandits_jax.RidgeLearner
    ridge: 10.0
