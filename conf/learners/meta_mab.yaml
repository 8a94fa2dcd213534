# Thompson sampling over the experts.
meta_mab:
  _target_: bandits_jax.learners.meta_mab.MetaMAB
