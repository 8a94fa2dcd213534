# @package _global_
# Experts who know only part of the context space.
defaults:
  - override /learners: [wmv, meta_cmab, nearest_cmab, expertise_tree, region_oracle, pooled_cmab]

world:
  _target_: bandits_jax.worlds.localized.Localized
