"""What a learner sees, and what it must provide."""

import dataclasses
import functools
import numbers
from typing import Any, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from bandits_jax.core.algorithm import Algorithm
from bandits_jax.core.policies import greedy
from bandits_jax.core.totals import Total
from bandits_jax.errors import require, require_shape


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Problem:
    """What is known before the first round. All fields are plain Python values."""

    arms: int
    experts: int
    steps: int
    neutral_advice: float = 0.5
    reward_centre: float = 0.5
    confidence_varies: bool = False
    slots: int | None = None
    """The rows in a round, where rounds name their experts by `ids`."""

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
    """One step's advice, a row to an expert. Build it with `Round.of`."""

    problem: Problem
    advice: Float[Array, "rows arms"]
    mask: Bool[Array, " rows"] | None
    confidence: Float[Array, "rows #arms"] | None
    ids: Int[Array, " rows"] | None
    """The expert in each row; `None` means all of them, in order."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        advice: Float[ArrayLike, "rows arms"],
        present: Bool[ArrayLike, " rows"] | None = None,
        confidence: Float[ArrayLike, "rows *arms"] | None = None,
        ids: Int[ArrayLike, " rows"] | None = None,
    ) -> Self:
        """A round in which absent experts' rows hold neutral advice and confidence."""
        advice = jnp.asarray(advice, float)
        if advice.ndim == 3:  # a block of rounds
            return jax.vmap(functools.partial(cls.of, problem))(advice, present, confidence, ids)
        mask = None if present is None else jnp.asarray(present, bool)
        trust = None if confidence is None else jnp.asarray(confidence, float)
        if trust is not None and trust.ndim == 1:
            trust = trust[:, None]
        ids = None if ids is None else jnp.asarray(ids)
        cls(problem, advice, mask, trust, ids).require_sizes(problem)
        if mask is not None:
            advice = jnp.where(mask[:, None], advice, problem.neutral_advice)
            trust = None if trust is None else jnp.where(mask[:, None], trust, 0.5)
        return cls(problem, advice, mask, trust, ids)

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
        self, per_expert: Float[Array, "experts ..."], per_row: Float[ArrayLike, "rows ..."]
    ) -> Float[Array, "experts ..."]:
        """Add each present row's amount to its expert's entry."""
        if jnp.ndim(per_row):
            require_shape(
                "amounts", jnp.asarray(per_row), len(self.advice), *[None] * (per_expert.ndim - 1)
            )
        present = jnp.expand_dims(self.present, range(1, per_expert.ndim))
        amounts = jnp.where(present, per_row, 0)
        return per_expert + amounts if self.ids is None else per_expert.at[self.ids].add(amounts)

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
        )


class Learner(Algorithm):
    """A way of combining advice, written for one run. Only `act` is required."""

    def init(self, problem: Problem) -> Any:
        """The state before the first round: any pytree of arrays."""
        return ()

    def noise(self, key: PRNGKeyArray, problem: Problem) -> Any:
        """The random draws that `act` needs for one step."""
        return ()

    def act(self, state: Any, round: Round, noise: Any) -> tuple[Float[Array, " arms"], Any]:
        """A probability for each arm, and a memo that is handed to `update`."""
        raise NotImplementedError(f"{type(self).__name__} defines no act(state, round, noise)")

    def update(
        self, state: Any, round: Round, memo: Any, arm: Int[Array, ""], reward: Float[Array, ""]
    ) -> Any:
        """The state after `arm` paid `reward`."""
        return state

    def expert_weights(self, state: Any, problem: Problem) -> Float[Array, " experts"] | None:
        """How much the learner relies on each expert, if it can say."""
        return None
