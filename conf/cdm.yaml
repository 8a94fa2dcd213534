# `bandits-jax cdm --help` lists every key and its default.
defaults:
  - cdm_settings
  - common
  - learners: [wmv, meta_mab, exp4p, meta_cmab, pooled_cmab]
  - world: perlin
  - _self_
  - launcher: null

out: outputs/cdm/${now:%Y-%m-%d_%H-%M-%S_%f}
