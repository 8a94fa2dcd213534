# meta-CMAB that forgets.
forgetting_cmab:
  _target_: bandits_jax.learners.forgetting_cmab.ForgettingCMAB
