# Follows one of three rates of forgetting.
corral:
  _target_: bandits_jax.learners.corral.Corral
