# @package _global_
# One process for each job of a multirun, each on one core or GPU. Needs the `joblib` extra.
defaults:
  - override /hydra/launcher: joblib

devices: 1

hydra:
  job:
    env_set:
      XLA_PYTHON_CLIENT_PREALLOCATE: "false"  # the processes may share a GPU
