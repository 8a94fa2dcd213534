# Minimise the estimation error alone.
gafs_max:
  _target_: bandits_jax.allocation.gafs_max.GafsMax
