"""One step of one learner: its draws, its decision, and what it learns."""

import numbers
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from bandits_jax.backend import full_precision
from bandits_jax.core.draws import subkey
from bandits_jax.core.policies import race, race_noise
from bandits_jax.core.protocol import Learner, Problem, Round
from bandits_jax.errors import require


class Draws(NamedTuple):
    race: Float[Array, " arms"]
    """Picks the arm from the probabilities. All the learners of a run share it."""
    noise: Any


class Decision(NamedTuple):
    """What `decide` returns. Keep it, with its round, until the reward is known.

    Attributes:
        arm: The arm to pull.
        probabilities: The distribution that it was drawn from.
        memo: What the learner wants back with the reward.

    Examples:
        >>> learner, problem = bj.WMV(), bj.Problem(arms=3, experts=1, steps=10)
        >>> round = bj.Round.of(problem, [[0.2, 0.9, 0.9]], step=0)
        >>> draws = bj.step_draws(jax.random.key(0), learner, problem, step=0)
        >>> decision = bj.decide(learner, learner.init(problem), round, draws)
        >>> decision.probabilities.tolist(), int(decision.arm) in (1, 2)
        ([0.0, 0.5, 0.5], True)
    """

    arm: Int[Array, ""]
    probabilities: Float[Array, " arms"]
    memo: Any


def step_draws(
    key: PRNGKeyArray, learner: Learner, problem: Problem, step: Int[ArrayLike, ""], label: str = ""
) -> Draws:
    """The random draws for one decision: those that `play` makes from the same key and label.

    Args:
        key: The key of the whole run.
        learner: The learner who decides.
        problem: The constants of the run.
        step: The round's number.
        label: The learner's label, which keeps its private draws apart from other learners'.

    Returns:
        The draws to hand to `decide`.

    Examples:
        >>> draws = bj.step_draws(jax.random.key(0), bj.LinTS(), bj.Problem(3, 5, 100), step=7)
        >>> draws.race.shape, draws.noise.shape
        ((3,), (6,))
    """
    return Draws(race_at(key, problem, step), noise_at(key, problem, step, label, learner))


def race_at(key: PRNGKeyArray, problem: Problem, step: Int[ArrayLike, ""]) -> Float[Array, " arms"]:
    return race_noise(jax.random.fold_in(subkey(key, "arm"), step), problem.arms)


def noise_at(
    key: PRNGKeyArray, problem: Problem, step: Int[ArrayLike, ""], label: str, learner: Learner
) -> Any:
    return learner.noise(jax.random.fold_in(subkey(key, f"learner {label}"), step), problem)


@full_precision()
def decide(learner: Learner, state: Any, round: Round, draws: Draws) -> Decision:
    """Choose an arm. With `learn`, this is the single step that every scan takes.

    Args:
        learner: The learner who decides.
        state: Its state, from `learner.init` or `learn`.
        round: The advice at hand.
        draws: From `step_draws`.

    Returns:
        The arm, its probabilities and the learner's memo.

    Examples:
        >>> learner, problem = bj.WMV(), bj.Problem(arms=2, experts=1, steps=10)
        >>> round = bj.Round.of(problem, [[0.2, 0.9]], step=0)
        >>> draws = bj.step_draws(jax.random.key(0), learner, problem, step=0)
        >>> int(bj.decide(learner, learner.init(problem), round, draws).arm)
        1
    """
    probabilities, memo = learner.act(state, round, draws.noise)
    return Decision(race(probabilities, draws.race), probabilities, memo)


@full_precision()
def learn(
    learner: Learner, state: Any, round: Round, decision: Decision, reward: Float[ArrayLike, ""]
) -> Any:
    """Learn from a decision's reward, which may come after other decisions were made.

    Args:
        learner: The learner who decided.
        state: Its latest state.
        round: The round of that decision.
        decision: What `decide` returned then.
        reward: What the arm paid, from 0 to 1.

    Returns:
        The next state.

    Examples:
        >>> learner, problem = bj.MetaCMAB(ridge=1.0), bj.Problem(arms=2, experts=1, steps=10)
        >>> state, round = learner.init(problem), bj.Round.of(problem, [[0.5, 1.0]], step=0)
        >>> draws = bj.step_draws(jax.random.key(0), learner, problem, step=0)
        >>> decision = bj.decide(learner, state, round, draws)
        >>> state = bj.learn(learner, state, round, decision, reward=jnp.array(1.0))
        >>> print(f"{learner.expert_weights(state, problem)[0]:.3f}")
        0.111
    """
    if isinstance(reward, numbers.Real):
        require(0 <= float(reward) <= 1, "reward", reward, "from 0 to 1")
    return learner.update(state, round, decision.memo, decision.arm, jnp.asarray(reward, float))
