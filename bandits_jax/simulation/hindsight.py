"""What only a first pass over the whole run can tell: the best experts and the best linear fit."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.backend import eigh, matmul, over_steps, repeat
from bandits_jax.core.draws import beta, beta_noise
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.learners.features import features_of
from bandits_jax.worlds.perlin.world import Baselines, World, baselines_of


class Survey(NamedTuple):
    """Sums over every step of a run."""

    totals: Baselines
    gram: Float[Array, "features features"]
    moment: Float[Array, " features"]


def survey(world: World) -> Survey:
    steps, block = world.scenario.steps, min(world.scenario.block, world.scenario.steps)

    @jax.jit
    def block_sums(first: Int[Array, ""]) -> Survey:
        indices = first + jnp.arange(block)
        made, inside = over_steps(world.step, world.draw(indices)), (indices < steps).astype(float)
        # With the target as a last feature, one product gives both of the fit's sums.
        features = jax.vmap(features_of)(made.round).values
        joined = jnp.concatenate([features, made.values[:, None] - 0.5], 1) * inside[:, None, None]
        products = jnp.einsum("tfk,tgk->fg", joined, joined, precision="highest")
        return Survey(
            jax.tree.map(lambda per_step: matmul(inside, per_step), jax.vmap(baselines_of)(made)),
            products[:-1, :-1],
            products[:-1, -1],
        )

    def add_block(index: Int[Array, ""], sums: Total) -> Total:
        return sums.plus(ravel_pytree(block_sums(index * block))[0])

    zeros, unravel = ravel_pytree(jax.tree.map(jnp.zeros_like, jax.eval_shape(block_sums, 0)))
    return unravel(repeat(add_block, Total.of(zeros, steps), len(range(0, steps, block))).value)


def hindsight_confidence(
    key: PRNGKeyArray, totals: Baselines, noise: Float[Array, ""]
) -> Float[Array, " experts"]:
    """Appendix E: scaled reward, bent to give the uniform policy 1/2, then blurred by `noise`."""
    span = totals.best - totals.worst
    scaled = jnp.clip((totals.experts - totals.worst) / span, 0, 1)
    uniform = jnp.clip((totals.uniform - totals.worst) / span, 1e-6, 1 - 1e-6)
    exact = scaled ** (jnp.log(0.5) / jnp.log(uniform))
    evidence = 1 / jnp.maximum(noise, 1e-12)
    draws = beta_noise(key, len(exact))
    return jnp.where(
        noise > 0, beta(draws, 1 + exact * evidence, 1 + (1 - exact) * evidence), exact
    )


def top_experts(totals: Baselines, count: int) -> Int[Array, " kept"]:
    return jnp.sort(lax.top_k(totals.experts, count)[1])


def keep_experts(round: Round, kept: Int[Array, " kept"], problem: Problem) -> Round:
    """The round as if only the `kept` experts existed."""
    return dataclasses.replace(jax.tree.map(lambda x: x[kept], round), problem=problem)


class LinearOracle(Learner):
    """Plays greedily on fixed weights for meta-CMAB's features."""

    weights: Float[Array, " features"]

    def act(self, state: tuple, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        return greedy(features_of(round).weigh(self.weights)), None


def linear_oracle(sums: Survey, kept: Int[Array, " kept"] | None) -> LinearOracle:
    """The minimum-norm least-squares fit of the true values to the kept experts' features."""
    gram, moment = sums.gram, sums.moment
    if kept is not None:
        experts = len(sums.totals.experts)
        groups = [kept + first for first in range(0, len(moment) - 1, experts)]
        used = jnp.concatenate([*groups, jnp.array([len(moment) - 1])])
        gram, moment = gram[used][:, used], moment[used]
    strengths, directions = eigh(gram)
    inverse = jnp.where(strengths > 1e-6 * strengths[-1], 1 / strengths, 0)
    return LinearOracle(matmul(directions, inverse * matmul(moment, directions)))
