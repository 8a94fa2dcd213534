# meta-MAB over the experts and their opposites.
meta_mab_inverted:
  _target_: bandits_jax.learners.inverted.Inverted
  learner:
    _target_: bandits_jax.learners.meta_mab.MetaMAB
    random_expert: false
