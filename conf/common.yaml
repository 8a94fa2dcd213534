# Shared by the three experiments.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  # Each job records its own config, and names its own folder after the settings that were swept.
  output_subdir: null
  callbacks:
    keep_users_file:
      _target_: bandits_jax.cli.multirun.KeepUsersFile
  job:
    chdir: false
  run:
    dir: .  # Hydra would make `out` even for a job that is then refused
  sweep:
    dir: ${out}
    subdir: .
