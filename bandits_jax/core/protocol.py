"""What a learner sees, and what it must provide."""

import dataclasses
import functools
import numbers
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.policies import greedy
from bandits_jax.core.regions import Regions
from bandits_jax.core.totals import Total
from bandits_jax.errors import require, require_shape

Confidence = Float[ArrayLike, "*steps rows"] | Float[ArrayLike, "*steps rows #arms"]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Problem:
    """What is known before the first round. All fields are plain Python values.

    Attributes:
        arms: K, the number of arms.
        experts: N, the number of experts.
        steps: T, the length of a run.
        neutral_advice: The advice that says nothing, which absent experts give.
        reward_centre: The reward to expect of an arm when the advice says nothing.
        confidence_varies: Whether the experts' confidence changes from round to round.
        slots: The rows in a round, where rounds name their experts by `ids`.
        context_shape: The shape of a round's context, if it has one. The built-in learners expect
            its entries to be spread from 0 to 1.
        categories: For each coordinate of the context, its number of categories, or 0 if it is a
            number. Category c of C is given as (c + ½)/C. Empty means all are numbers.
        regions: The true regions of the context, if the world has any. Only yardsticks read them.

    Examples:
        >>> problem = bj.Problem(arms=3, experts=700, steps=1000, slots=10)
        >>> problem.rows
        10
    """

    arms: int
    experts: int
    steps: int
    neutral_advice: float = 0.5
    reward_centre: float = 0.5
    confidence_varies: bool = False
    slots: int | None = None
    context_shape: tuple[int, ...] | None = None
    categories: tuple[int, ...] = ()
    regions: Regions | None = None

    def __post_init__(self) -> None:
        for name in ("arms", "experts", "steps", "rows"):
            size = getattr(self, name)
            whole = isinstance(size, numbers.Integral)
            require(
                whole and size >= 1, name.replace("rows", "slots"), size, "a whole number from 1"
            )

    @property
    def rows(self) -> int:
        return self.experts if self.slots is None else self.slots


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Round:
    """All that a learner sees at one step. Build it with `Round.of`.

    Attributes:
        problem: The constants of the run.
        advice: [rows, arms], a row to an expert.
        mask: Which rows hold an answer; `None` means all. Read it as `present`.
        confidence: [rows, arms] or [rows, 1], from 0 to 1, or `None`.
        ids: The expert in each row; `None` means all of them, in order.
        context: An array of `problem.context_shape`, or `None`.
        step: The round's number, from 0. The scan sets it, and never batches it, so a
            `lax.cond` on it stays a branch.

    Examples:
        >>> problem = bj.Problem(arms=2, experts=2, steps=10)
        >>> round = bj.Round.of(problem, [[1.0, 0.25], [0.0, 1.0]], present=[True, False])
        >>> round.centred.tolist()
        [[0.5, -0.25], [0.0, 0.0]]
    """

    problem: Problem
    advice: Float[Array, "rows arms"]
    mask: Bool[Array, " rows"] | None
    confidence: Float[Array, "rows #arms"] | None
    ids: Int[Array, " rows"] | None
    context: Float[Array, "..."] | None = None
    step: Int[Array, ""] | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        advice: Float[ArrayLike, "*steps rows arms"],
        present: Bool[ArrayLike, "*steps rows"] | None = None,
        confidence: Confidence | None = None,
        ids: Int[ArrayLike, "*steps rows"] | None = None,
        context: Float[ArrayLike, "..."] | None = None,
        step: Int[ArrayLike, " *steps"] | None = None,
    ) -> "Round":
        """A round in which absent experts' rows hold neutral advice and confidence.

        With a first axis of steps on every array, it is a block of rounds.
        """
        advice = jnp.asarray(advice, float)
        if advice.ndim == 3:
            arrays = advice, present, confidence, ids, context, step
            return jax.vmap(functools.partial(cls.of, problem))(*arrays)
        mask = None if present is None else jnp.asarray(present, bool)
        trust = None if confidence is None else jnp.asarray(confidence, float)
        if trust is not None and trust.ndim == 1:
            trust = trust[:, None]
        ids, step = (None if x is None else jnp.asarray(x) for x in (ids, step))
        context = None if context is None else jnp.asarray(context, float)
        cls(problem, advice, mask, trust, ids, context).require_sizes(problem)
        if mask is not None:
            advice = jnp.where(mask[:, None], advice, problem.neutral_advice)
            trust = None if trust is None else jnp.where(mask[:, None], trust, 0.5)
        return cls(problem, advice, mask, trust, ids, context, step)

    @classmethod
    def blank(cls, problem: Problem) -> "Round":
        """A round of zeros, with every part that `problem` promises."""
        advice, shape = jnp.zeros((problem.rows, problem.arms)), problem.context_shape
        return cls(
            problem,
            advice,
            None,
            advice if problem.confidence_varies else None,
            None if problem.slots is None else jnp.zeros(problem.rows, int),
            None if shape is None else jnp.zeros(shape),
            jnp.zeros((), int),
        )

    def require_sizes(self, problem: Problem) -> None:
        """Raise an `InputError` unless this is a round of `problem`."""
        rows, arms, trust = problem.rows, problem.arms, self.confidence
        require_shape("advice", self.advice, rows, arms)
        for name, per_row in (("present", self.mask), ("ids", self.ids)):
            if per_row is not None:
                require_shape(name, per_row, rows)
        if trust is not None:
            require_shape("confidence", trust, rows, 1 if trust.shape[-1:] == (1,) else arms)
        named = self.ids is not None or rows == problem.experts
        require(named, "ids", None, f"given, since slots={rows} and experts={problem.experts}")
        reported = trust is not None or not problem.confidence_varies
        require(reported, "confidence", None, "given, since confidence_varies")
        shape = None if self.context is None else self.context.shape
        promised = problem.context_shape
        require(shape == promised, "context_shape", promised, f"{shape}, as the rounds have it")
        require(self.problem == problem, "round.problem", self.problem, f"{problem}")

    @property
    def present(self) -> Bool[Array, " rows"]:
        """Which rows hold an answer."""
        return jnp.ones(len(self.advice), bool) if self.mask is None else self.mask

    @property
    def policies(self) -> Float[Array, "rows arms"]:
        """Each expert's greedy policy. XLA computes it once, however many learners ask."""
        return greedy(self.advice)

    @property
    def centred(self) -> Float[Array, "rows arms"]:
        """Advice less the neutral advice: zero for absent experts."""
        return self.advice - self.problem.neutral_advice

    def gather(self, per_expert: Float[Array, "experts ..."]) -> Float[Array, "rows ..."]:
        """The entries that belong to this round's rows."""
        return per_expert if self.ids is None else per_expert[self.ids]

    def add(
        self,
        per_expert: Float[Array, "experts ..."],
        per_row: Float[ArrayLike, "rows ..."] | Float[ArrayLike, ""],
    ) -> Float[Array, "experts ..."]:
        """Add each present row's amount to its expert's entry."""
        if jnp.ndim(per_row):
            require_shape(
                "amounts", jnp.asarray(per_row), len(self.advice), *[None] * (per_expert.ndim - 1)
            )
        present = jnp.expand_dims(self.present, range(1, per_expert.ndim))
        amounts = jnp.where(present, per_row, 0)
        return per_expert + amounts if self.ids is None else per_expert.at[self.ids].add(amounts)

    def by_expert(self, per_row: Float[Array, "rows ..."]) -> Float[Array, "experts ..."]:
        """Each present row's entry in its expert's place, and zeros for everyone else."""
        return self.add(jnp.zeros((self.problem.experts, *per_row.shape[1:])), per_row)

    def credit(self, per_expert: Total, per_row: Float[Array, " rows"]) -> Total:
        """`add`, for a sum that must keep its digits."""
        return per_expert.through(lambda x: self.add(x, per_row))

    def with_random_expert(self) -> "Round":
        """This round with a last expert, always present, who is uniform and half confident."""

        def append(rows: Any, value: float) -> Any:
            if rows is None:
                return None
            return jnp.concatenate([rows, jnp.full((1, *rows.shape[1:]), value, rows.dtype)])

        return Round(
            self.problem,
            append(self.advice, self.problem.neutral_advice),
            append(self.mask, True),
            append(self.confidence, 0.5),
            append(self.ids, self.problem.experts),
            self.context,
            self.step,
        )


class Decided(NamedTuple):
    """Marks part of a memo as a fact about the decision, which holds however late its feedback is.

    The probabilities that `act` returns and choices such as an index need no mark.

    Attributes:
        value: Any pytree of arrays.

    Examples:
        >>> memo = bj.Decided(jnp.array([0.25, 0.75]))  # say, each model's chance of being followed
        >>> memo.value.tolist()
        [0.25, 0.75]
    """

    value: Any


class Learner(Algorithm):
    """A way of combining advice, written for one run. Only `act` is required.

    A subclass is a frozen dataclass and a pytree, whose fields are its hyperparameters. The library
    guide has the [protocol](library.md#the-protocol).

    Examples:
        >>> class FirstExpert(bj.Learner):
        ...     def act(self, state, round, noise):
        ...         return round.policies[0], None
        >>> bj.check_learner(FirstExpert())
    """

    def init(self, problem: Problem) -> Any:
        """The state before the first round: any pytree of arrays."""
        return ()

    def noise(self, key: PRNGKeyArray, problem: Problem) -> Any:
        """The random draws that `act` needs for one step."""
        return ()

    def act(self, state: Any, round: Round, noise: Any) -> tuple[Float[Array, " arms"], Any]:
        """A probability for each arm, and a memo of facts about this decision for `update`."""
        raise NotImplementedError(f"{type(self).__name__} defines no act(state, round, noise)")

    def update(
        self, state: Any, round: Round, memo: Any, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Any:
        """The state after `arm` paid `reward`. With late feedback, `state` is newer than `memo`."""
        return state

    def expert_weights(self, state: Any, problem: Problem) -> Float[Array, " experts"] | None:
        """How much the learner relies on each expert, if it can say."""
        return None
