# `bandits-jax replay --help` lists every key; bandits_jax/settings.py holds their types and limits.
defaults:
  - replay_settings
  - common
  - learners: [wmv, meta_mab, exp4p, meta_cmab, pooled_cmab]
  - _self_
  - launcher: null

table: null
seeds: 100
out: outputs/replay/${now:%Y-%m-%d_%H-%M-%S_%f}
