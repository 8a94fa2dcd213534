# Explores by a second policy.
online_cover:
  _target_: bandits_jax.learners.online_cover.OnlineCover
