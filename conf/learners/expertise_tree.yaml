# A tree of boxes in the context, grown afresh at each step.
expertise_tree:
  _target_: bandits_jax.learners.expertise_tree.ExpertiseTree
