# Inverse-gap weighting on a logistic model.
square_cb_logistic:
  _target_: bandits_jax.SquareCB
  greed: 100.0
  model:
    _target_: bandits_jax.Logistic
    learning_rate: 0.3
    optimizer:
      _target_: hydra.utils.get_method
      path: optax.adagrad
