# Stacks three rates of forgetting.
corval:
  _target_: bandits_jax.learners.corval.Corval
