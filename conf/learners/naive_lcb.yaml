# Track the allocation for pessimistic estimates.
naive_lcb:
  _target_: bandits_jax.kernels.tradeoff.learners.NaiveLCB
  delta: 0.05
