# LinUCB in levels of ever fewer arms.
sup_lin_ucb:
  _target_: bandits_jax.learners.sup_lin_ucb.SupLinUCB
