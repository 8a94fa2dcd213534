# Smooth landscapes, and experts trained on biased copies of them.
_target_: bandits_jax.worlds.perlin.world.Perlin
