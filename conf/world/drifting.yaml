# @package _global_
# Experts whose honesty drifts with time.
defaults:
  - override /learners: [wmv, discounted_ts, exp4s, forgetting_cmab, corral, corval, pooled_cmab]

world:
  _target_: bandits_jax.worlds.drifting.Drifting
