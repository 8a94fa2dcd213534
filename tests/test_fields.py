"""What passes `check_learner` runs, and what cannot run says why."""

from typing import Annotated, Literal, Optional

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.core.hyperparameters import expand, require_choices

SMALL = {"expert_model": "oracle", "steps": 30, "seeds": 2, "deltas": [0.1], "devices": 1}


class Typed(bj.Learner):
    """Each field is used in a way that only its own type allows."""

    order: jax.Array
    window: int | None = None
    quoted: "Optional[int]" = 1  # noqa: UP045
    mode: Literal["first", "last"] = "first"
    start: float | None = 1
    key: jax.Array | None = None

    def init(self, problem):
        return jnp.full(problem.experts, self.start)

    def act(self, state, round, noise):
        rows = round.advice[self.order][: self.window][: self.quoted + 1]
        return bj.greedy(rows[{"first": 0, "last": -1}[self.mode]]), None

    def update(self, state, round, memo, arm, reward):
        return state + (
            0.5 if self.key is None else jax.random.uniform(self.key, (), float, 0.5, 0.5)
        )

    def expert_weights(self, state, problem):
        return state


@pytest.mark.slow
def test_optional_integers_and_integer_arrays_keep_their_types_in_a_sweep():
    learners = {
        "both": Typed(np.array([2, 0]), window=[1, None], mode="last"),
        "third": Typed(jnp.array([2, 0]), key=jax.random.key(1)),
        "first": Typed(np.array([0, 2])),
    }
    bj.check_learner(learners["third"])
    results = bj.run_cdm(learners, **SMALL)
    for label, expert in {
        "both[window=1]": 2,
        "both[window=None]": 0,
        "third": 2,
        "first": 0,
    }.items():
        followed = results.expert_reward.sel(expert=expert)
        np.testing.assert_allclose(results.scaled_reward.sel(learner=label), followed, atol=1e-5)
        assert (results.expert_weight.sel(learner=label) == 16).all()


@pytest.mark.parametrize("fields", [{"window": 2.5}, {"start": float("inf")}, {"window": []}])
def test_the_check_refuses_the_values_that_a_sweep_refuses(fields):
    learner, (key,) = Typed(np.array([0]), **fields), fields
    with pytest.raises(bj.InputError, match=f"{key}="):
        bj.check_learner(learner)
    with pytest.raises(bj.InputError, match=f"{key}="):
        bj.run_cdm({"x": learner}, **SMALL)


# As text, because pytest would give these assertions messages.
ASSERTING = """
import bandits_jax as bj

class Picky(bj.WMV):
    def {method}(self, problem):
        assert problem.arms == 2
"""


@pytest.mark.parametrize("method", ["init", "check"])
def test_a_bare_assert_is_shown_by_its_line(tmp_path, method):
    (path := tmp_path / "picky.py").write_text(ASSERTING.format(method=method))
    exec(compile(path.read_text(), path, "exec"), names := {"__name__": "picky"})
    message = rf"{method} failed: AssertionError in .*picky\.py, line 6: assert problem\.arms == 2"
    with pytest.raises(bj.LearnerError, match=message):
        bj.check_learner(names["Picky"]())
    with pytest.raises(bj.LearnerError, match=message):
        bj.run_cdm({"x": bj.Inverted(names["Picky"]())}, **SMALL)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (bj.MetaCMAB(ridge=[1.0, 10.0]), "MetaCMAB.ridge holds several values"),
        (bj.MetaCMAB(exploration=np.ones(3)), "MetaCMAB.exploration holds several values"),
        (bj.Inverted(bj.MetaCMAB(ridge=[1.0])), "MetaCMAB.ridge holds several values"),
        ("wmv", "kernels take learners"),
    ],
)
def test_a_kernel_says_why_it_takes_no_list(learner, message):
    problem, tasks = bj.Problem(3, 2, 4), bj.Tasks(np.ones((4, 2, 3)), np.ones((4, 3)))
    with pytest.raises(bj.InputError, match=message):
        bj.play_tasks(jax.random.key(0), problem, {"x": learner}, tasks)


def test_jit_never_runs_one_class_for_another_with_the_same_fields():
    def adding(number):
        class Adding(bj.WMV):
            start: float = 0.0

            def total(self):
                return self.start + number

        return Adding()

    learners = [adding(number) for number in range(12)]
    assert jax.tree.structure(learners[0]) != jax.tree.structure(learners[1])
    total = jax.jit(lambda learner: learner.total())
    assert [total(learner) for learner in learners] == list(range(12))


type Rate = float
type Count = Annotated[int, "of rows"]
type Mode = Literal["first", "last"]
type Part = Later | None


class Aliased(bj.WMV):
    rate: Rate = 0.5
    rows: Count | None = 2
    mode: Mode = "first"
    part: Part = None


class Later:
    pass


def test_an_alias_counts_as_the_type_that_it_names():
    assert jax.tree.leaves(Aliased()) == [0.5]
    assert [x.rate for _, x in expand(Aliased(rate=[1, 2]))] == [1, 2]
    with pytest.raises(bj.InputError, match="mode=other"):
        require_choices(Aliased(mode="other"))
