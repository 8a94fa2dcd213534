# `bandits-jax replay --help` lists every key and its default.
defaults:
  - replay_settings
  - common
  - learners: [wmv, meta_mab, exp4p, meta_cmab, pooled_cmab]
  - _self_
  - launcher: null

out: outputs/replay/${now:%Y-%m-%d_%H-%M-%S_%f}
