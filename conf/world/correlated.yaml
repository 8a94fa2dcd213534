# @package _global_
# Experts in two clusters that share their errors.
defaults:
  - override /learners: [wmv, meta_cmab, falcon, online_cover, sup_lin_ucb, pooled_cmab]

world:
  _target_: bandits_jax.worlds.correlated.Correlated
