# `bandits-jax allocate --help` lists every key.
defaults:
  - allocate_settings
  - common
  - learners: [pooled_balance]
  - _self_

out: outputs/allocate/${now:%Y-%m-%d_%H-%M-%S_%f}
