"""What only a first pass over the whole run can tell: the best experts and the best linear fit."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Int, PRNGKeyArray

from bandits_jax.backend import eigh, matmul, over_steps
from bandits_jax.core.blocks import Blocks, Unpack
from bandits_jax.core.draws import beta, beta_noise
from bandits_jax.core.policies import greedy
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.totals import Total
from bandits_jax.core.world import Step, World
from bandits_jax.learners.features import feature_count, features_of
from bandits_jax.simulation.baselines import Baselines, baselines_of


class Survey(NamedTuple):
    """Sums over every step of a run."""

    totals: Baselines
    products: Float[Array, "size size"] | None
    """Those of all pairs of features, with the centred true value as a last one."""


def survey(world: World, state: Any, block: int, with_products: bool) -> Survey:
    problem = world.problem
    blocks, size = Blocks(world, state, range(problem.steps), block), feature_count(problem) + 1
    totals = jax.tree.map(jnp.zeros_like, jax.eval_shape(baselines_of, blocks.step_shapes))
    zeros, unravel = ravel_pytree(
        Survey(totals, jnp.zeros((size, size)) if with_products else None)
    )

    def add_block(sums: Total, done: Int[Array, ""], _: Array, drawn: Any, unpack: Unpack) -> Total:
        made = over_steps(unpack, drawn)
        inside = (done + jnp.arange(blocks.length) < problem.steps).astype(float)
        totals = jax.tree.map(lambda x: matmul(inside, x), jax.vmap(baselines_of)(made))
        products = _products(made, inside) if with_products else None
        return sums.plus(ravel_pytree(Survey(totals, products))[0])

    return unravel(blocks.fold(add_block, Total.of(zeros, problem.steps)).value)


def _products(block: Step, inside: Float[Array, " steps"]) -> Float[Array, "size size"]:
    targets = block.values[:, None] - block.round.problem.reward_centre
    joined = jnp.concatenate([jax.vmap(features_of)(block.round).values, targets], 1)
    joined *= inside[:, None, None]
    return jnp.einsum("tfk,tgk->fg", joined, joined, precision="highest")


def hindsight_confidence(
    key: PRNGKeyArray, totals: Baselines, noise: Float[Array, ""]
) -> Float[Array, " experts"]:
    """Appendix E: scaled reward, bent to give the uniform policy 1/2, then blurred by `noise`."""
    span = jnp.maximum(totals.best - totals.worst, 1e-30)
    scaled = jnp.clip((totals.experts - totals.worst) / span, 0, 1)
    uniform = jnp.clip((totals.uniform - totals.worst) / span, 1e-6, 1 - 1e-6)
    exact = scaled ** (jnp.log(0.5) / jnp.log(uniform))
    evidence = 1 / jnp.maximum(noise, 1e-12)
    draws = beta_noise(key, len(exact))
    return jnp.where(
        noise > 0, beta(draws, 1 + exact * evidence, 1 + (1 - exact) * evidence), exact
    )


def with_confidence(round: Round, confidence: Float[Array, " experts"]) -> Round:
    if round.mask is not None:
        confidence = jnp.where(round.mask, confidence, 0.5)
    return dataclasses.replace(round, confidence=confidence[:, None])


def top_experts(totals: Baselines, count: int) -> Int[Array, " kept"]:
    return jnp.sort(lax.top_k(totals.experts, count)[1])


def keep_experts(round: Round, kept: Int[Array, " kept"], problem: Problem) -> Round:
    """The round as if only the `kept` experts existed."""
    rows = {name: getattr(round, name) for name in ("advice", "mask", "confidence")}
    return dataclasses.replace(round, problem=problem, **jax.tree.map(lambda x: x[kept], rows))


class LinearOracle(Learner):
    """Plays greedily on fixed weights for meta-CMAB's features."""

    weights: Float[Array, " features"]

    def act(self, state: tuple, round: Round, noise: tuple) -> tuple[Float[Array, " arms"], None]:
        return greedy(features_of(round).weigh(self.weights)), None


def linear_oracle(sums: Survey, kept: Int[Array, " kept"] | None) -> LinearOracle:
    """The minimum-norm least-squares fit of the true values to the kept experts' features."""
    assert sums.products is not None
    gram, moment = sums.products[:-1, :-1], sums.products[:-1, -1]
    if kept is not None:
        experts = len(sums.totals.experts)
        groups = [kept + first for first in range(0, len(moment) - 1, experts)]
        used = jnp.concatenate([*groups, jnp.array([len(moment) - 1])])
        gram, moment = gram[used][:, used], moment[used]
    strengths, directions = eigh(gram)
    inverse = jnp.where(strengths > 1e-6 * strengths[-1], 1 / strengths, 0)
    return LinearOracle(matmul(directions, inverse * matmul(moment, directions)))
