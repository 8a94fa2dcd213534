# meta-CMAB by Thompson sampling.
lin_ts:
  _target_: bandits_jax.learners.lin_ts.LinTS
