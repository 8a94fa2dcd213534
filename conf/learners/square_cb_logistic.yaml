# Inverse-gap weighting on a logistic model.
square_cb_logistic:
  _target_: bandits_jax.learners.square_cb.SquareCB
  model:
    _target_: bandits_jax.learners.gradient_models.Logistic
    optimizer:
      _target_: hydra.utils.get_method
      path: optax.adagrad
