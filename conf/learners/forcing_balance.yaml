# Track the estimated optimal allocation, with forcing.
forcing_balance:
  _target_: bandits_jax.kernels.tradeoff.learners.ForcingBalance
