# meta-CMAB on the past steps nearest in context.
nearest_cmab:
  _target_: bandits_jax.learners.nearest_cmab.NearestCMAB
