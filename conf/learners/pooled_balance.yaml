# Pull the arm that adds most to the objective, for estimates pooled across the arms.
pooled_balance:
  _target_: bandits_jax.allocation.pooled_balance.PooledBalance
