# `bandits-jax reproduce --help` lists every key.
defaults:
  - reproduce_settings
  - common
  - _self_

out: outputs/reproduce/${now:%Y-%m-%d_%H-%M-%S_%f}
