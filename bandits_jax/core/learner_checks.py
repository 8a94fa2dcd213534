"""Checks that a learner keeps the protocol, with messages that say what to change."""

import dataclasses
import functools
import itertools
import warnings
from typing import Any

import jax
import jax.numpy as jnp

from bandits_jax.core.blame import blaming, require_same_state
from bandits_jax.core.hyperparameters import as_annotated, expand
from bandits_jax.core.memos import require_fit_for_delay
from bandits_jax.core.policies import draw_arm
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.core.regions import Regions
from bandits_jax.errors import LearnerError

STEPS = 30
# Unequal sizes, because square ones hide swapped axes.
PROBLEM = Problem(arms=3, experts=5, steps=STEPS)


def check_learner(
    learner: Learner, *, delay: int = 0, context_shape: tuple[int, ...] = (2,)
) -> None:
    """Raise a `LearnerError` that says what is wrong, if `learner` would misbehave in a sweep.

    It plays short runs with all experts present, with confidence, with absent experts, and with
    rounds that name their experts by `ids`. It also traces what `update` reads from the memo, to
    see whether the learner would be wrong when feedback comes late.

    Args:
        learner: The learner. Each combination of its lists of values is checked.
        delay: Above 0, being wrong under delay is an error, as in such a job. Otherwise it is a
            warning.
        context_shape: The shape of the rounds' context, whose entries are uniform from 0 to 1.

    Examples:
        >>> bj.check_learner(bj.MetaCMAB(ridge=[1, 10]), delay=20)
    """
    if not isinstance(learner, Learner):
        raise LearnerError(f"{learner!r} is not an instance of a subclass of bandits_jax.Learner")
    problem = dataclasses.replace(PROBLEM, context_shape=tuple(context_shape), regions=Regions(4))
    variants = [as_annotated(variant) for _, variant in expand(learner)]
    for variant in variants:
        _check_setting(variant, problem)
    try:
        for variant in variants:
            require_fit_for_delay(variant, Round.blank(problem), type(learner).__name__)
    except LearnerError as error:
        if delay:
            raise
        warnings.warn(str(error), stacklevel=2)


def _check_setting(learner: Learner, plain: Problem) -> None:
    name = type(learner).__name__
    with blaming(name, "check"):
        learner.check(plain)
    advice_key, confidence_key, present_key = jax.random.split(jax.random.key(0), 3)
    advice = jax.random.uniform(advice_key, (STEPS, 5, 3)).at[0].set(0.5)
    confidence = jax.random.uniform(confidence_key, (STEPS, 5, 3))
    present = (
        jax.random.bernoulli(present_key, 0.7, (STEPS, 5)).at[1].set(False).at[:, 2].set(False)
    )
    context = jax.random.uniform(jax.random.key(2), (STEPS, *(plain.context_shape or ())))
    ids = (jnp.arange(STEPS)[:, None] + jnp.arange(5)[None]) % 7
    cases: dict[str, tuple[Problem, dict[str, Any]]] = {
        "with all experts present": (plain, {}),
        "with confidence": (
            dataclasses.replace(plain, confidence_varies=True),
            {"confidence": confidence},
        ),
        "with absent experts": (plain, {"present": present}),
        "in rounds that name their experts by ids (use round.gather and round.add)": (
            dataclasses.replace(plain, experts=7, slots=5),
            {"present": present, "ids": ids},
        ),
    }
    for case, (problem, extras) in cases.items():
        rounds = Round.of(problem, advice, **extras, context=context, step=jnp.arange(STEPS))
        check_shapes(learner, jax.tree.map(lambda x: x[0], rounds), f"{name}, {case}")
        # Traced afresh, because a helper of the learner's may have been edited since last time.
        probabilities, states = jax.jit(functools.partial(_play))(learner, rounds)
        _check_values(probabilities, states, f"{name}, {case}")


def check_shapes(learner: Learner, round: Round, name: str) -> None:
    """Trace one step, computing nothing, with the hyperparameters traced as in a sweep."""
    problem = round.problem

    def one_step(learner: Learner, round: Round) -> None:
        with blaming(name, "init"):
            state = jax.tree.map(jnp.asarray, learner.init(problem))
        with blaming(name, "noise"):
            noise = learner.noise(jax.random.key(0), problem)
        with blaming(name, "act"):
            acted = learner.act(state, round, noise)
            if not isinstance(acted, tuple) or len(acted) != 2:
                raise TypeError("it must return a pair: probabilities, memo")
            if (shape := jnp.shape(acted[0])) != (problem.arms,):
                raise TypeError(f"probabilities have shape {shape}, not {(problem.arms,)}")
        with blaming(name, "update"):
            after = learner.update(state, round, acted[1], jnp.zeros((), int), jnp.zeros(()))
            require_same_state(state, after)
        with blaming(name, "expert_weights"):
            weights = learner.expert_weights(state, problem)
            if weights is not None and weights.shape != (problem.experts,):
                raise TypeError(f"weights have shape {weights.shape}, not {(problem.experts,)}")

    try:
        with blaming(name, "a field"):
            jax.eval_shape(one_step, learner, round)
    except LearnerError as error:
        if round.context is not None or "None" not in str(error):
            raise
        hint = "These rounds have no context: the keys show_context and context give one"
        raise LearnerError(f"{error}. {hint}") from error


def _play(learner: Learner, rounds: Round) -> tuple[Any, Any]:
    def step(state: Any, inputs: tuple[Round, jax.Array]) -> tuple[Any, Any]:
        round, (noise_key, arm_key) = inputs
        probabilities, memo = learner.act(state, round, learner.noise(noise_key, round.problem))
        arm = draw_arm(arm_key, probabilities)
        state = learner.update(state, round, memo, arm, (arm == 0).astype(float))
        return state, (probabilities, state)

    keys = jax.random.split(jax.random.key(1), (STEPS, 2))
    return jax.lax.scan(step, learner.init(rounds.problem), (rounds, keys))[1]


def _check_values(probabilities: jax.Array, states: Any, name: str) -> None:
    faults = {
        "act gave NaN or infinite probabilities": ~jnp.isfinite(probabilities).all(1),
        "act gave a negative probability": (probabilities < 0).any(1),
        "act gave probabilities that do not sum to 1": jnp.abs(probabilities.sum(1) - 1) > 1e-3,
    }
    for path, leaf in jax.tree.leaves_with_path(states):
        where = f"update left NaN in state{jax.tree_util.keystr(path)}"
        faults[where] = jnp.isnan(leaf).reshape(STEPS, -1).any(1)
    for step, (fault, steps) in itertools.product(range(STEPS), jax.device_get(faults).items()):
        if steps[step]:
            raise LearnerError(f"{name}: {fault} at step {step}")
