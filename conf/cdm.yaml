# `bandits-jax cdm --help` lists every key; bandits_jax/settings.py holds their types and limits.
defaults:
  - cdm_settings
  - common
  - learners: [wmv, meta_mab, exp4p, meta_cmab, pooled_cmab]
  - _self_
  - launcher: null

arms: 4
experts: 4
configuration: homogeneous
seeds: 100
steps: 1000
out: outputs/cdm/${now:%Y-%m-%d_%H-%M-%S_%f}
