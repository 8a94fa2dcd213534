# `bandits-jax predict --help` lists every key.
defaults:
  - predict_settings
  - common
  - _self_

out: outputs/predict/${now:%Y-%m-%d_%H-%M-%S_%f}
