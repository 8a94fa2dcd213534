# Track the allocation for optimistic estimates.
naive_ucb:
  _target_: bandits_jax.allocation.naive.NaiveUCB
  delta: 0.05
  std_floor: 0.01
