# Track the allocation for optimistic estimates.
naive_ucb:
  _target_: bandits_jax.kernels.tradeoff.learners.NaiveUCB
  delta: 0.05
  std_floor: 0.01
