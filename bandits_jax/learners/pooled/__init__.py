"""The three kinds of model that `PooledCMAB` averages: lasting, moving and local weights."""
