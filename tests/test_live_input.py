"""What a live learner accepts, what it refuses, and that a refusal changes nothing."""

import zipfile
from concurrent.futures import ThreadPoolExecutor

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import bandits_jax as bj
from bandits_jax.live.player import Player

ARMS, WHERE = ["cat", "dog", "fox"], {"topic": "art", "length": 3}


def started(learner="meta_cmab"):
    live = bj.Live(ARMS, learner, context={"topic": ["art"], "length": [1, 5]})
    told, pending = (live.decide({"ann": "cat", "bob": "dog"}, WHERE).id for _ in range(2))
    live.feedback(told, 1)
    return live, told, pending


def contents(live, path):
    live.save(path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_bad_calls_are_named_and_change_nothing(tmp_path):
    live, told, pending = started()
    before, new = contents(live, tmp_path / "x"), {"topic": "new", "length": 2}
    decisions = [
        (["cat"], new, "must be a dict"),
        ({"new": "cat", "z": "cow"}, new, r"answers\['z'\] names 'cow', which is none of the arms"),
        ({"new": float("inf")}, new, "names inf"),
        ({"new": [0.1, 0.2]}, new, "a list of 3 values"),
        ({"new": np.ones((3, 1))}, new, "a list of 3 values"),
        ({"new": [0.1, np.nan, 0]}, new, r"answers\['new'\]\['dog'\]=nan: must be a number from 0"),
        ({"new": [0.1, "0.5", 0]}, new, "must be a number"),
        ({"new": {"fox": 1.5}}, new, r"\['fox'\]=1.5"),
        ({"new": {"fox": 1, "Fox": 0}}, new, "an arm twice"),
        ({7: "cat", "7": "dog"}, new, "an expert twice"),
        ({None: "cat"}, new, "a name must be"),
        (dict.fromkeys(range(10_000), "cat"), new, "the limit is 10,000"),
        ({"new": "cat"}, None, r"keys \['topic', 'length'\]"),
        ({"new": "cat"}, new | {"size": 1}, "keys"),
        ({"new": "cat"}, new | {"length": "2"}, r"context\['length'\]='2'"),
        ({"new": "cat"}, new | {"length": np.inf}, "a number, or None"),
        ({"new": "cat"}, new | {"topic": ["art"]}, "text or a finite number"),
    ]
    for answers, context, message in decisions:
        with pytest.raises(bj.InputError, match=message):
            live.decide(answers, context)
    rewards = [(pending, x, "reward=") for x in (-0.1, 2, np.nan, "1", None, [1], 10**400)]
    ids = [(x, 1, "is unknown") for x in (1, "1", None, "9-00000000", started()[2])]
    for id, reward, message in [*rewards, *ids, (told, 1, "already")]:
        with pytest.raises(bj.InputError, match=message):
            live.feedback(id, reward)
    assert contents(live, tmp_path / "x") == before
    live.feedback(pending, np.True_)
    assert live.pending == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"arms": ["cat"]}, "from 2 to 1024"),
        ({"arms": "cat"}, "a list"),
        ({"arms": ["cat", "Cat"]}, "differ"),
        ({"arms": [1, True]}, "differ"),
        ({"learner": "pooled"}, "Did you mean pooled_cmab"),
        ({"learner": "forcing_balance"}, "unknown learner"),
        ({"learner": bj.MetaCMAB}, "an instance"),
        ({"learner": bj.MetaCMAB(ridge=0)}, "ridge=0"),
        ({"learner": bj.MetaCMAB(ridge=[1, 2])}, "one value"),
        ({"learner": "nearest_cmab"}, "context"),
        ({"experts": ["ann", "ann"]}, "all different"),
        ({"context": ["topic"]}, "a dict"),
        ({"context": {"x": [1, "a"]}}, "mixes numbers and text"),
        ({"context": {"x": [1, 1]}}, "two different numbers"),
        ({"capacity": 3, "panel": 4}, "at most capacity"),
        ({"step": 5}, "Did you mean steps"),
        ({"forecasts": True}, "two for forecasts"),
        ({"scale": (1, 0)}, "low first"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(bj.InputError, match=message):
        bj.Live(**{"arms": ARMS} | arguments)


def test_answers_may_be_written_in_many_ways():
    live = bj.Live(np.array([0, 1]), "wmv")
    ones = [1, "1", 1.0, True, np.int8(1), jnp.array(1), (0.2, 0.3), jnp.array([0, 0.1]), {0: 0.4}]
    for answer in [*ones, pd.Series({"1": 0.9, "0": 0.8})]:
        choice = live.decide({"ann": answer, "bob": None, "cy": ""})
        assert (choice.arm, choice.probabilities) == (1, {0: 0, 1: 1}), answer
    assert live.decide({}).probabilities == {0: 0.5, 1: 0.5}
    assert live.decide(pd.Series({7: 0})).arm == 0
    assert live.experts == ["ann", "7"]


class Cached(bj.Learner):
    """Its memo is worked out from the state."""

    def init(self, problem):
        return jnp.zeros(problem.experts)

    def act(self, state, round, noise):
        scores = round.gather(state) @ round.advice
        return jnp.where(round.present.sum() > 9, jnp.nan, bj.greedy(scores)), scores

    def update(self, state, round, memo, arm, reward):
        return round.add(state, (reward - memo[arm]) / 2)

    def expert_weights(self, state, problem):
        return state


def test_a_faulty_learner_is_refused_only_where_it_would_be_wrong():
    live = bj.Live(["a", "b"], Cached())
    for _ in range(2):
        live.feedback(live.decide({"ann": [1, 1]}).id, 1)
    with pytest.raises(bj.LearnerError, match="gave NaN"):
        live.decide(dict.fromkeys(range(10), "a"))
    first, second = (live.decide({"ann": [1, 1]}).id for _ in range(2))
    live.feedback(second, 1)
    with pytest.raises(bj.LearnerError, match="wrong under delay"):
        live.feedback(first, 1)
    assert (live.expert_weights, live.pending) == ({"ann": 0.875}, [first])


def test_an_interrupted_update_loses_nothing(monkeypatch):
    live, _, pending = started()
    before, learn = live.expert_weights, Player.learn

    def interrupted(*arguments):
        learn(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Player, "learn", interrupted)
        live.feedback(pending, 1)
    assert (live.expert_weights, live.pending) == (before, [pending])


def test_threads_may_share_a_learner():
    live = bj.Live(["a", "b"], "meta_cmab")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: live.feedback(live.decide({"ann": "a"}).id, 1), range(200)))
    assert live.pending == [] and live.decide({}).id.startswith("200-")
