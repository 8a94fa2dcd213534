# `bandits-jax tradeoff --help` lists every key and its default.
defaults:
  - tradeoff_settings
  - common
  - learners:
      [forcing_balance, no_tracking, gafs_max, ucb, uniform, naive_ucb, naive_lcb, pooled_balance]
  - _self_
  - instance: null
  - launcher: null

out: outputs/tradeoff/${now:%Y-%m-%d_%H-%M-%S_%f}
