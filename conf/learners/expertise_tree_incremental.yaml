# A tree of boxes in the context, whose cuts stay.
expertise_tree_incremental:
  _target_: bandits_jax.learners.expertise_tree.ExpertiseTree
  incremental: true
