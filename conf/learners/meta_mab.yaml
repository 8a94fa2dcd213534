# Thompson sampling over the experts.
meta_mab:
  _target_: bandits_jax.MetaMAB
  confidence_weight: 100.0
