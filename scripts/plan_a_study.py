"""What share of the participants should each arm get, and how much does that hinge on w?"""

import jax
import jax.numpy as jnp

import bandits_jax as bj

means, stds = jnp.array([0.50, 0.55, 0.62]), jnp.array([0.20, 0.35, 0.25])
for w in (0.0, 0.5, 0.9):
    shares = bj.optimal_allocation(means, stds, w)
    slope = jax.jacobian(bj.optimal_allocation, 2)(means, stds, w)
    print(f"w={w}: shares {shares.round(3)}, change per unit of w {slope.round(3)}")
