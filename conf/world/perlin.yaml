# @package _global_
# Smooth landscapes, and experts trained on biased copies of them.
world:
  _target_: bandits_jax.worlds.perlin.world.Perlin
