# Track the allocation for pessimistic estimates.
naive_lcb:
  _target_: bandits_jax.allocation.naive.NaiveLCB
