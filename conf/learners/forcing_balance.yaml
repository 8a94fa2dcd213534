# Track the estimated optimal allocation, with forcing.
forcing_balance:
  _target_: bandits_jax.allocation.forcing_balance.ForcingBalance
