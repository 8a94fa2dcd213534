# Pull the arms in turn.
uniform:
  _target_: bandits_jax.allocation.uniform.Uniform
