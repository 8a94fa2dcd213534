# meta-CMAB by Thompson sampling.
lin_ts:
  _target_: bandits_jax.LinTS
  ridge: 10.0
  spread: 0.3
