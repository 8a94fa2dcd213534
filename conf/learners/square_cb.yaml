# Inverse-gap weighting on ridge regression.
square_cb:
  _target_: bandits_jax.learners.square_cb.SquareCB
  model:
    _target_: bandits_jax.learners.ridge.RidgeLearner
