# LinUCB on the experts' advice.
meta_cmab:
  _target_: bandits_jax.MetaCMAB
  ridge: 10.0
  exploration: 1.0
