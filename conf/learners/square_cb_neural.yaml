# Inverse-gap weighting on a small neural network.
square_cb_neural:
  _target_: bandits_jax.learners.square_cb.SquareCB
  model:
    _target_: bandits_jax.learners.gradient_models.Neural
    optimizer:
      _target_: hydra.utils.get_method
      path: optax.adagrad
