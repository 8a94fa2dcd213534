# Track the allocation for optimistic estimates.
naive_ucb:
  _target_: bandits_jax.allocation.naive.NaiveUCB
