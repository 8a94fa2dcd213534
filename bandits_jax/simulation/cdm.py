"""One run of the experiment, from its key to its measures."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from bandits_jax.core.algorithm import stack_rows
from bandits_jax.core.draws import subkey
from bandits_jax.core.play import Learners, bin_sizes, final_weights, play
from bandits_jax.core.protocol import Round
from bandits_jax.simulation import hindsight
from bandits_jax.worlds.perlin.world import Baselines, Scenario, baselines_of, make_world

REFERENCE_ROWS = ("best_expert", "worst_expert", "random")


class Run(NamedTuple):
    """Rows are the learners sorted by label, any `linear_oracle`, then `REFERENCE_ROWS`."""

    scaled_reward: Float[Array, " rows"]
    reward: Float[Array, " rows"]
    regret: Float[Array, " rows"]
    expert_regret: Float[Array, " rows"]
    curve: Float[Array, "rows bins"]
    expert_distance: Float[Array, " experts"]
    expert_reward: Float[Array, " experts"]
    expert_weight: Float[Array, "rows experts"]
    """NaN for a row that has no weights, and for an expert that was not kept."""
    valid: Bool[Array, " learners"]


def simulate_cdm(
    key: PRNGKeyArray,
    scenario: Scenario,
    learners: Learners,
    delta: Float[Array, ""],
    confidence_noise: Float[Array, ""] | float = 0.0,
) -> Run:
    """Play `learners` on one random bandit with experts at bias `delta`.

    Map over `confidence_noise` innermost, then `delta`, then `key`: all work that does not depend
    on the mapped value is then shared.
    """
    world, problem = make_world(key, scenario, delta), scenario.problem
    kept = confidence = None
    yardsticks = {}
    if scenario.confidence == "hindsight" or scenario.kept_experts or scenario.linear_oracle:
        survey = hindsight.survey(world)
        if scenario.confidence == "hindsight":
            confidence = hindsight.hindsight_confidence(
                subkey(key, "confidence"), survey.totals, jnp.asarray(confidence_noise)
            )
        if scenario.kept_experts:
            kept = hindsight.top_experts(survey.totals, scenario.kept_experts)
        if scenario.linear_oracle:
            yardsticks["linear_oracle"] = hindsight.linear_oracle(survey, kept)

    def show(round: Round) -> Round:
        if confidence is not None:
            round = dataclasses.replace(round, confidence=confidence[:, None])
        return round if kept is None else hindsight.keep_experts(round, kept, problem)

    played = play(
        subkey(key, "play"),
        problem,
        {**learners, **yardsticks},
        world.draw,
        unpack=world.step,
        show=show,
        tally=baselines_of,
        bin_width=scenario.bin_width,
        block=scenario.block,
    )
    earned = stack_rows(played.earned, [*sorted(learners), *yardsticks], ndim=1)
    weights = final_weights(learners, played.states, problem)
    unknown = jnp.full((len(earned) + len(REFERENCE_ROWS), scenario.experts), jnp.nan)
    return Run(
        **_measures(earned, played.tallies, scenario),
        expert_distance=world.distances(),
        expert_weight=unknown.at[: len(weights), slice(None) if kept is None else kept].set(
            weights
        ),
        valid=stack_rows(played.valid, sorted(learners), ndim=0),
    )


def _measures(
    earned: Float[Array, "learners bins"], binned: Baselines, scenario: Scenario
) -> dict[str, Array]:
    totals = jax.tree.map(lambda per_bin: per_bin.sum(0), binned)
    extremes = jnp.stack([totals.experts.argmax(), totals.experts.argmin()])
    rows = jnp.concatenate([earned, binned.experts[:, extremes].T, binned.uniform[None]])
    total, regret, steps = rows.sum(1), (binned.best[None] - rows).sum(1), scenario.steps
    span = jnp.maximum(totals.best - totals.worst, 1e-30)
    per_step = rows / bin_sizes(steps, scenario.bin_width)[None]
    return {
        "scaled_reward": (total - totals.worst) / span,
        "reward": total / steps,
        "regret": regret,
        "expert_regret": regret - regret[-len(REFERENCE_ROWS)],
        "curve": (per_step * steps - totals.worst) / span,
        "expert_reward": (totals.experts - totals.worst) / span,
    }
