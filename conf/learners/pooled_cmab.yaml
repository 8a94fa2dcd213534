# Starts from the vote, and learns how far to depart from it.
pooled_cmab:
  _target_: bandits_jax.learners.pooled_cmab.PooledCMAB
