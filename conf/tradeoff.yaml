# `bandits-jax tradeoff --help` lists every key; bandits_jax/settings.py holds their types and limits.
defaults:
  - tradeoff_settings
  - common
  - learners: [forcing_balance, no_tracking, gafs_max, ucb, uniform, naive_ucb, naive_lcb]
  - _self_
  - instance: null
  - launcher: null

w: [0.9]
eta: 1.0
lambda_min: 0.0
seeds: 100
steps: 10000
out: outputs/tradeoff/${now:%Y-%m-%d_%H-%M-%S_%f}
