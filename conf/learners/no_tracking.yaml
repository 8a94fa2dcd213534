# Draw from the estimated optimal allocation, with forcing.
no_tracking:
  _target_: bandits_jax.allocation.no_tracking.NoTracking
