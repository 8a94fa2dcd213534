"""One run of any world, from its key to its measures."""

import dataclasses
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from bandits_jax.backend import full_precision
from bandits_jax.core.advance import Learners
from bandits_jax.core.algorithm import is_built_in, require_one_setting, stack_rows
from bandits_jax.core.bins import bin_sizes, last_tenth
from bandits_jax.core.draws import subkey
from bandits_jax.core.hyperparameters import with_fields
from bandits_jax.core.play import final_weights, play_world
from bandits_jax.core.protocol import Round
from bandits_jax.core.world import Step, World
from bandits_jax.core.world_checks import is_sound
from bandits_jax.simulation import hindsight
from bandits_jax.simulation.baselines import Baselines, baselines_of
from bandits_jax.simulation.conditions import Conditions
from bandits_jax.worlds.perlin.world import Perlin
from bandits_jax.worlds.task_table import TaskTable

REFERENCE_ROWS = ("best_expert", "worst_expert", "random")
PLAIN = Conditions()


class Run(NamedTuple):
    """The [measures](model.md#measures) of one run.

    Rows are the learners sorted by label, any `linear_oracle`, then `best_expert`, `worst_expert`
    and `random`.

    Attributes:
        scaled_reward: 1 for the best arm at every step, and 0 for the worst.
        reward: The mean value of the choices.
        regret: The best arms' total less the row's.
        expert_regret: The best expert's total less the row's.
        curve: The reward per step in bins, on the scale of the whole run.
        binned_regret: The part of `regret` that falls in each bin.
        late_scaled_reward: The scaled reward of the last tenth of the bins alone.
        expert_reward: The scaled reward of following each expert.
        expert_weight: NaN for a row that has no weights, and for an expert that was not kept.
        records: The world's `expert_records`.
        valid: Whether each learner gave a distribution over the arms at every step.
        sound: Whether every round was one that `check_world` would pass.

    Examples:
        >>> rewards = jnp.array([[1.0, 0.0], [0.0, 1.0]])
        >>> world = bj.TaskTable(bj.Tasks(rewards[:, None], rewards))
        >>> run = bj.simulate_world(jax.random.key(0), world, {"vote": bj.WMV()})
        >>> run.regret.tolist()  # vote, best_expert, worst_expert, random
        [0.0, 0.0, 0.0, 1.0]
    """

    scaled_reward: Float[Array, " rows"]
    reward: Float[Array, " rows"]
    regret: Float[Array, " rows"]
    expert_regret: Float[Array, " rows"]
    curve: Float[Array, "rows bins"]
    binned_regret: Float[Array, "rows bins"]
    late_scaled_reward: Float[Array, " rows"]
    expert_reward: Float[Array, " experts"]
    expert_weight: Float[Array, "rows experts"]
    records: dict[str, Float[Array, " experts"]]
    valid: Bool[Array, " learners"]
    sound: Bool[Array, ""]


@full_precision()
def simulate_world(
    key: PRNGKeyArray, world: World, learners: Learners, conditions: Conditions = PLAIN
) -> Run:
    """Set up a world, play the learners in it and measure them: one seed of `run_cdm`.

    Map over a world's fields inside the map over keys: all work that does not depend on a mapped
    field is then shared.

    Args:
        key: The key of the run.
        world: The world, with one value in each field.
        learners: Learners by their labels.
        conditions: What the learners are told.

    Examples:
        >>> def run(delta):
        ...     world = bj.Perlin(steps=50, delta=delta, expert_model="oracle")
        ...     return bj.simulate_world(jax.random.key(0), world, {"vote": bj.WMV()})
        >>> scaled = jax.jit(jax.vmap(run))(jnp.array([0.0, 1.0])).scaled_reward
        >>> [f"{abs(x):.2f}" for x in scaled[:, 0]]
        ['1.00', '0.00']
    """
    require_one_setting(world)
    state, problem = world.init(key), conditions.shown(world.problem)
    trusted = is_built_in(type(world)) and not isinstance(world, TaskTable)
    kept = confidence = None
    yardsticks = {}
    if conditions.needs_hindsight:
        survey = hindsight.survey(world, state, conditions.block, conditions.linear_oracle)
        if conditions.confidence == "hindsight":
            confidence = hindsight.hindsight_confidence(
                subkey(key, "confidence"), survey.totals, jnp.asarray(conditions.confidence_noise)
            )
        if conditions.kept_experts:
            kept = hindsight.top_experts(survey.totals, conditions.kept_experts)
        if conditions.linear_oracle:
            yardsticks["linear_oracle"] = hindsight.linear_oracle(survey, kept)

    def restrict(round: Round) -> Round:
        if confidence is not None:
            round = hindsight.with_confidence(round, confidence)
        return round if kept is None else hindsight.keep_experts(round, kept, problem)

    def tally(step: Step) -> tuple[Baselines, Array | None]:
        return baselines_of(step), None if trusted else 1.0 - is_sound(step)

    played = play_world(
        subkey(key, "play"),
        world,
        state,
        {**learners, **yardsticks},
        feedback=conditions.feedback,
        restrict=restrict,
        tally=tally,
        bin_width=conditions.bin_width,
        block=conditions.block,
    )
    baselines, faults = played.tallies
    earned = stack_rows(played.earned, [*sorted(learners), *yardsticks], ndim=1)
    weights = final_weights(learners, played.states, problem)
    unknown = jnp.full((len(earned) + len(REFERENCE_ROWS), world.problem.experts), jnp.nan)
    columns = slice(None) if kept is None else kept
    return Run(
        **_measures(earned, baselines, problem.steps, conditions.bin_width),
        expert_weight=unknown.at[: len(weights), columns].set(weights),
        records=world.expert_records(state),
        valid=stack_rows(played.valid, sorted(learners), ndim=0),
        sound=jnp.array(True) if faults is None else faults.sum() == 0,
    )


class Scenario(Conditions, Perlin):
    """The paper's experiment in one object: it has the fields of `Perlin` and of `Conditions`.

    Examples:
        >>> scenario = bj.Scenario(arms=4, experts=32, polarized=True, confidence="hindsight")
        >>> scenario.needs_hindsight
        True
    """

    arms: int = Perlin.arms
    experts: int = Perlin.experts
    steps: int = Perlin.steps
    confidence: Literal["none", "hindsight", "self_reported"] = dataclasses.field(  # type: ignore[assignment]
        default="none", kw_only=True
    )

    def __post_init__(self) -> None:
        Perlin.__post_init__(self)
        self.shown(self.problem)


def simulate_cdm(
    key: PRNGKeyArray,
    scenario: Scenario,
    learners: Learners,
    delta: Float[Array, ""] | float,
    confidence_noise: Float[Array, ""] | float | None = None,
) -> Run:
    """`simulate_world` for the paper's experiment, with its two axes as arguments to map over.

    Args:
        key: The key of the run.
        scenario: The world and the conditions.
        learners: Learners by their labels.
        delta: The experts' bias Δ.
        confidence_noise: The noise η on hindsight confidence; by default the scenario's.

    Examples:
        >>> simulate = jax.jit(jax.vmap(bj.simulate_cdm, (None, None, None, 0)))
        >>> scenario, deltas = bj.Scenario(steps=50), jnp.array([0.0, 0.5])
        >>> simulate(jax.random.key(0), scenario, {"vote": bj.WMV()}, deltas).scaled_reward.shape
        (2, 4)
    """
    noise = scenario.confidence_noise if confidence_noise is None else confidence_noise
    scenario = with_fields(scenario, {"delta": delta, "confidence_noise": noise})
    return simulate_world(key, scenario, learners, scenario)


def _measures(
    earned: Float[Array, "learners bins"], binned: Baselines, steps: int, bin_width: int
) -> dict[str, Array]:
    totals = jax.tree.map(lambda per_bin: per_bin.sum(0), binned)
    extremes = jnp.stack([totals.experts.argmax(), totals.experts.argmin()])
    rows = jnp.concatenate([earned, binned.experts[:, extremes].T, binned.uniform[None]])
    binned_regret = binned.best[None] - rows
    total, regret = rows.sum(1), binned_regret.sum(1)
    late = last_tenth(rows.shape[1])
    late_best, late_worst = binned.best[late].sum(), binned.worst[late].sum()
    span = jnp.maximum(totals.best - totals.worst, 1e-30)
    per_step = rows / bin_sizes(steps, bin_width)[None]
    return {
        "scaled_reward": (total - totals.worst) / span,
        "late_scaled_reward": (rows[:, late].sum(1) - late_worst)
        / jnp.maximum(late_best - late_worst, 1e-30),
        "reward": total / steps,
        "regret": regret,
        "binned_regret": binned_regret,
        "expert_regret": regret - regret[-len(REFERENCE_ROWS)],
        "curve": (per_step * steps - totals.worst) / span,
        "expert_reward": (totals.experts - totals.worst) / span,
    }
