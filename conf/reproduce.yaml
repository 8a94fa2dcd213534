# `bandits-jax reproduce --help` lists every key.
defaults:
  - reproduce_settings
  - common
  - _self_

seeds: 100
expert_model: kernel_ridge
out: outputs/reproduce/${now:%Y-%m-%d_%H-%M-%S_%f}
