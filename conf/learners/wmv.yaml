# The weighted majority vote.
wmv:
  _target_: bandits_jax.learners.wmv.WMV
