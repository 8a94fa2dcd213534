# @package _global_
# One Slurm job with one GPU for each job of a multirun. Needs the `submitit` extra.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    timeout_min: 720
    cpus_per_task: 4
    gpus_per_node: 1
    mem_gb: 32
    max_num_timeout: 3  # a requeued job resumes from its saved chunks
