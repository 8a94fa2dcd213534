# Inverse-gap weighting on a small neural network.
square_cb_neural:
  _target_: bandits_jax.SquareCB
  greed: 100.0
  model:
    _target_: bandits_jax.Neural
    learning_rate: 0.2
    hidden: 16
    optimizer:
      _target_: hydra.utils.get_method
      path: optax.adagrad
