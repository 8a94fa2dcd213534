# @package _global_
# The jobs of a multirun side by side, one on each GPU or else on each core. Needs the `joblib` extra.
defaults:
  - override /hydra/launcher: joblib

devices: 1
