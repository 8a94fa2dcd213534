"""A live learner's file: it is whole or refused, runs no code, and outlasts its writer."""

import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

import bandits_jax as bj
from bandits_jax.live import file
from bandits_jax.live.player import Player
from tests.live_1.make import Wins
from tests.marks import slow

FIXTURES = Path(__file__).parent / "live_1"
WHERE = {"topic": "law", "length": 12}
EXPERTS = [*(f"w{i}" for i in range(9)), "Zoë"]


def with_header(source, path, **changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(name, json.dumps(json.loads(data) | changes) if "json" in name else data)
    return path


@pytest.mark.slow
def test_format_1_opens_with_the_default_learner(tmp_path):
    live = bj.Live.load(FIXTURES / "default.live")
    assert live.experts == EXPERTS
    assert [id[:3] for id in live.pending] == ["198", "199", "200"]
    live.feedback(live.pending[1], 1)
    # w3 is right 9 times in 10, and the other two once.
    assert live.decide({"w3": "fox", "w1": "cat", "w6": "cat"}, WHERE).arm == "fox"
    live.save(tmp_path / "x")
    assert bj.Live.load(tmp_path / "x").pending == live.pending


@pytest.mark.slow
def test_format_1_keeps_who_was_followed_without_its_state(tmp_path):
    live = bj.Live.load(with_header(FIXTURES / "memos.live", tmp_path / "x", program="another"))
    wins = [20 / 33, 1 / 4, 17 / 24, 55 / 62, 1 / 4, 5 / 9, 1 / 4, 22 / 29, 2 / 3, 1 / 2]
    assert list(live.expert_weights.values()) == pytest.approx(wins)


def test_format_1_opens_with_a_users_learner_whose_state_has_changed():
    sums = dict(zip(EXPERTS, [48, 11, 70, 74, 24, 25, 4, 32, 30, 2], strict=True))
    assert bj.Live.load(FIXTURES / "own.live", Wins(2.0)).expert_weights == sums

    class Negated(Wins):
        """The same shapes, with another meaning."""

        def init(self, problem):
            return -super().init(problem)

        def update(self, state, *rest):
            return -super().update(-state, *rest)

        def expert_weights(self, state, problem):
            return -state

    Negated.__name__ = "Wins"
    assert bj.Live.load(FIXTURES / "own.live", Negated(2.0)).expert_weights == sums


def test_a_users_learner_must_be_given_and_match():
    with pytest.raises(bj.InputError, match=r"Wins\(prior=2.0\), which is not built in"):
        bj.Live.load(FIXTURES / "own.live")
    for other in (Wins(), bj.WMV()):
        with pytest.raises(bj.InputError, match=r"must be Wins\(prior=2.0\)"):
            bj.Live.load(FIXTURES / "own.live", other)


@pytest.mark.parametrize(
    "recipe",
    [
        {"class": "tests.live_1.make.Wins", "settings": {}},
        {"class": "Wins", "settings": {}},
        {"class": "adagrad", "settings": {"learning_rate": {"value": 1}}},
        {"class": "Inverted", "settings": {"learner": {"value": {"_target_": "builtins.dict"}}}},
        {"value": {"_target_": "bandits_jax.WMV"}},
    ],
)
def test_only_built_in_classes_are_built(recipe, tmp_path):
    with pytest.raises(bj.BanditsError):
        bj.Live.load(with_header(FIXTURES / "own.live", tmp_path / "x", learner=recipe))


@pytest.mark.parametrize(
    "learner",
    [
        bj.Inverted(bj.MetaMAB(3, random_expert=False)),
        slow(bj.SquareCB(bj.Neural(0.1, optax.adagrad, 5))),
    ],
)
def test_built_ins_load_with_their_settings_and_without_learning_again(
    learner, tmp_path, monkeypatch
):
    live, answers = bj.Live([0, 1.5], learner), {"ann": 0, "bob": 1.5}
    for _ in range(9):
        choice = live.decide(answers)
        live.feedback(choice.id, choice.arm == 0)
    live.save(tmp_path / "x")
    monkeypatch.delattr(Player, "relearned")
    loaded = bj.Live.load(tmp_path / "x")
    assert all(loaded.decide(answers)[1:] == live.decide(answers)[1:] for _ in range(20))


@pytest.mark.slow
def test_a_file_opens_in_the_other_precision(tmp_path):
    with jax.enable_x64():
        live = bj.Live.load(FIXTURES / "memos.live")
        live.feedback(live.decide({"w0": "cat"}, WHERE).id, 1)
        live.save(tmp_path / "x")
        weights = live.expert_weights
    assert bj.Live.load(tmp_path / "x").expert_weights == pytest.approx(weights)


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    def held(path):
        header, history, state = file.read(path)
        return header, history.as_bytes(), state

    whole, path = (FIXTURES / "own.live").read_bytes(), tmp_path / "x"
    expected, refused = held(FIXTURES / "own.live"), 0
    for place in [*range(60), *range(60, len(whole), 97), *range(len(whole) - 300, len(whole))]:
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 9]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            try:
                assert held(path) == expected
            except bj.StorageError as error:
                refused += "damaged" in str(error)
    assert refused > 600


def test_missing_foreign_and_newer_files_are_named(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=[1])
    source = FIXTURES / "own.live"
    messages = {
        tmp_path / "none": "cannot read .*none: No such file",
        tmp_path / "arrays.npz": "no file that Live.save wrote",
        with_header(source, tmp_path / "a", format="other"): "no file that Live.save wrote",
        with_header(source, tmp_path / "b", eras=[]): "damaged",
        with_header(source, tmp_path / "c", format_version=2, eras=1): "version 2: upgrade",
    }
    for path, message in messages.items():
        with pytest.raises(bj.StorageError, match=message):
            bj.Live.load(path)


def test_a_save_replaces_only_an_earlier_save_of_the_same_learner(tmp_path):
    live, path, table = bj.Live(["a", "b"], "wmv"), tmp_path / "x", tmp_path / "table.csv"
    id = live.decide({}).id
    live.save(path)
    other = bj.Live.load(path)
    other.feedback(id, 1)
    other.save(path)
    table.write_text("task,worker")
    for learner, taken in ((live, path), (bj.Live(["a", "b"], "wmv"), path), (other, table)):
        before = taken.read_bytes()
        with pytest.raises(bj.StorageError, match="left as it is"):
            learner.save(taken)
        assert taken.read_bytes() == before
    live.save(path, overwrite=True)
    assert bj.Live.load(path).pending == [id]


def test_an_id_from_after_the_save_is_not_taken_for_a_new_decision(tmp_path):
    live = bj.Live(["a", "b"], "wmv")
    live.save(tmp_path / "x")
    lost, restarted = live.decide({}).id, bj.Live.load(tmp_path / "x")
    restarted.decide({})
    with pytest.raises(bj.InputError, match="is unknown"):
        restarted.feedback(lost, 1)


# The child stops itself once its new file is half written, and the test kills it there.
SAVER = """
import io, pathlib, signal, sys
import bandits_jax as bj

class Halting(io.FileIO):
    def write(self, data):
        super().write(data[: len(data) // 2])
        print("half written", flush=True)
        signal.pause()

live, usual = bj.Live.load(sys.argv[1]), pathlib.Path.open
live.decide({"bob": "a"})
pathlib.Path.open = lambda path, mode="r": (Halting if "w" in mode else usual)(path, mode)
live.save(sys.argv[1])
"""


@pytest.mark.slow
def test_sigkill_during_a_save_leaves_the_old_file_whole(tmp_path):
    live, path = bj.Live(["a", "b"], "meta_cmab"), tmp_path / "x"
    id = live.decide({"ann": "a"}).id
    live.save(path)
    before = path.read_bytes()
    with subprocess.Popen([sys.executable, "-c", SAVER, path], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"half written\n"
        finally:
            child.kill()
    assert child.returncode == -signal.SIGKILL and path.read_bytes() == before
    live = bj.Live.load(path)
    live.feedback(id, 1)
    live.save(path)
    assert bj.Live.load(path).pending == []
