# `bandits-jax benchmark --help` lists every key.
defaults:
  - benchmark_settings
  - common
  - _self_

out: outputs/benchmark/${now:%Y-%m-%d_%H-%M-%S_%f}
