# meta-MAB over the experts and their opposites.
meta_mab_inverted:
  _target_: bandits_jax.Inverted
  learner:
    _target_: bandits_jax.MetaMAB
    confidence_weight: 100.0
    random_expert: false
