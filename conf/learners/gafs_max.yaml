# Minimise the estimation error alone.
gafs_max:
  _target_: bandits_jax.kernels.tradeoff.learners.GafsMax
