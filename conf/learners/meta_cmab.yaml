# LinUCB on the experts' advice.
meta_cmab:
  _target_: bandits_jax.learners.meta_cmab.MetaCMAB
