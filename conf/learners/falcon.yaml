# Inverse-gap weighting, refitted in epochs.
falcon:
  _target_: bandits_jax.learners.falcon.Falcon
