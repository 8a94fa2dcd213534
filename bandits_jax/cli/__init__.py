"""The `bandits-jax` command."""
