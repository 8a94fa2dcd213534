"""`bandits-jax reproduce`: the figures and claims of the paper and of the poster."""
