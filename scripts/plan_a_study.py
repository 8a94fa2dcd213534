"""What share of the participants should each arm get, and what does each w cost in power?"""

import jax
import jax.numpy as jnp

import bandits_jax as bj

means, stds = jnp.array([0.50, 0.55, 0.62]), jnp.array([0.20, 0.35, 0.25])
weights = (0.0, 0.5, 0.9)
for w in weights:
    shares = bj.optimal_allocation(means, stds, w)
    slope = jax.jacobian(bj.optimal_allocation, 2)(means, stds, w)
    print(f"w={w}: shares {shares.round(3)}, change per unit of w {slope.round(3)}")

study = {"means": means, "stds": stds, "w": weights, "steps": 300, "batch": 20, "control": 1}
results = bj.run_tradeoff(["pooled_balance", "uniform"], seeds=500, **study)
print(results[["reward", "rmse", "coverage", "power"]].mean("seed").to_dataframe().round(3))
