"""Checks that a learner keeps the protocol, with messages that say what to change."""

import contextlib
import dataclasses
import functools
import itertools
import traceback
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from bandits_jax.core.hyperparameters import as_annotated, expand
from bandits_jax.core.policies import draw_arm
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import BanditsError, LearnerError

STEPS = 30
# Unequal sizes, because square ones hide swapped axes.
PROBLEM = Problem(arms=3, experts=5, steps=STEPS)


def check_learner(learner: Learner) -> None:
    """Raise a `LearnerError` that says what is wrong, if `learner` would misbehave in a sweep.

    It plays short runs with all experts present, with confidence, with absent experts, and with
    rounds that name their experts by `ids`.
    """
    if not isinstance(learner, Learner):
        raise LearnerError(f"{learner!r} is not an instance of a subclass of bandits_jax.Learner")
    for _, variant in expand(learner):
        _check_setting(as_annotated(variant))


def _check_setting(learner: Learner) -> None:
    name = type(learner).__name__
    with blaming(name, "check"):
        learner.check(PROBLEM)
    advice_key, confidence_key, present_key = jax.random.split(jax.random.key(0), 3)
    advice = jax.random.uniform(advice_key, (STEPS, 5, 3)).at[0].set(0.5)
    confidence = jax.random.uniform(confidence_key, (STEPS, 5, 3))
    present = (
        jax.random.bernoulli(present_key, 0.7, (STEPS, 5)).at[1].set(False).at[:, 2].set(False)
    )
    ids = (jnp.arange(STEPS)[:, None] + jnp.arange(5)[None]) % 7
    cases: dict[str, tuple[Problem, tuple[Any, ...]]] = {
        "with all experts present": (PROBLEM, ()),
        "with confidence": (
            dataclasses.replace(PROBLEM, confidence_varies=True),
            (None, confidence),
        ),
        "with absent experts": (PROBLEM, (present,)),
        "in rounds that name their experts by ids (use round.gather and round.add)": (
            dataclasses.replace(PROBLEM, experts=7, slots=5),
            (present, None, ids),
        ),
    }
    for case, (problem, extras) in cases.items():
        rounds = jax.vmap(lambda *x, p=problem: Round.of(p, *x))(advice, *extras)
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
            if _signature(after) != _signature(state):
                raise TypeError(
                    f"it returns {_signature(after)} for the state {_signature(state)}; "
                    "structure, shapes and dtypes must stay the same"
                )
        with blaming(name, "expert_weights"):
            weights = learner.expert_weights(state, problem)
            if weights is not None and weights.shape != (problem.experts,):
                raise TypeError(f"weights have shape {weights.shape}, not {(problem.experts,)}")

    with blaming(name, "a field"):
        jax.eval_shape(one_step, learner, round)


@contextlib.contextmanager
def blaming(name: str, method: str) -> Iterator[None]:
    try:
        yield
    except BanditsError:
        raise
    except jax.errors.JAXTypeError as error:
        raise LearnerError(
            f"{name}: {method} treats an array or a float hyperparameter as a Python value. "
            "Use jnp.where in place of if, and jax.numpy in place of numpy and math."
        ) from error
    except Exception as error:
        raise LearnerError(f"{name}: {method} failed: {explained(error)}") from error


def explained(error: BaseException) -> str:
    """An error's message or, for a bare `assert` and the like, the line that raised it."""
    if str(error):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{type(error).__name__} in {frame.filename}, line {frame.lineno}"
    return f"{place}: {frame.line}" if frame.line else place


def _signature(state: Any) -> Any:
    return jax.tree.map(lambda x: f"{jnp.result_type(x).name}{list(jnp.shape(x))}", state)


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
