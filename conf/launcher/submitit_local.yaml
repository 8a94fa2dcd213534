# @package _global_
# The Slurm route on this machine, to try a sweep before submitting it. Needs the `submitit` extra.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  launcher:
    timeout_min: 720
