"""Saving, resuming, merging and sharding, on a job that is quick to compile."""

import errno
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import bandits_jax as bj
from bandits_jax.sweeps import runner
from bandits_jax.sweeps.store import Store
from tests.conftest import COMMAND

KEYS = {"learners": ["ucb"], "steps": 200, "curve_points": 4, "chunk_seeds": 2, "save_every": 0}
FORMAT_1 = Path(__file__).parent / "format_1"


def run(**keys):
    return bj.run_tradeoff(**KEYS | {"seeds": 40} | keys)


def assert_same(found, expected):
    for name in expected.data_vars:
        exact = "seed" in expected[name].dims
        np.testing.assert_allclose(
            found[name], expected[name], rtol=0 if exact else 1e-4, atol=0 if exact else 1e-6
        )
    assert found.seed.equals(expected.seed)


@pytest.fixture
def watched(monkeypatch):
    """Records the seeds that run, and sends a signal once `stop_at` has."""
    add_chunk = runner.add_chunk

    def watching(job, tally, seeds, started):
        if watching.stop_at in seeds:
            watching.stop_at = None
            signal.raise_signal(signal.SIGTERM)
        watching.seeds += seeds
        return add_chunk(job, tally, seeds, started)

    watching.seeds, watching.stop_at = [], None
    monkeypatch.setattr(runner, "add_chunk", watching)
    return watching


@pytest.fixture
def unfinished(tmp_path, watched):
    watched.stop_at = 24
    with pytest.raises(KeyboardInterrupt):
        run(out=tmp_path)
    watched.seeds.clear()
    return tmp_path


def test_results_name_every_back_end_that_computed_some_seeds(tmp_path):
    keys = {"world": "correlated", "arms": 2, "experts": 2, "steps": 3, "out": tmp_path}
    bj.run_cdm("wmv", seeds=1, backend="cpu", **keys)
    results = bj.run_cdm("wmv", seeds=2, backend="reference", **keys)
    assert json.loads(results.attrs["run"])["backend"] == "cpu, reference"


@pytest.mark.slow
def test_four_devices_match_one():
    assert run().attrs["device"].startswith("4 x")
    one, four, ends = run(devices=1), run(), ["interval_low", "interval_high"]
    assert_same(one.drop_vars(ends), four.drop_vars(ends))
    # The last formula rounds differently in a vector's last lanes, and feeds no decision.
    np.testing.assert_allclose(one[ends].to_dataarray(), four[ends].to_dataarray(), atol=1e-5)


def test_a_stopped_job_resumes_with_its_recorded_chunk_size(unfinished, watched):
    assert_same(bj.load_results(unfinished), run(seeds=24))
    watched.seeds.clear()
    resumed = run(out=unfinished, chunk_seeds=None)
    assert watched.seeds == list(range(24, 40))
    assert '"chunk_seeds": 2' in resumed.attrs["run"]
    assert_same(bj.load_results(unfinished), run())
    assert not (unfinished / "chunks").exists()


@pytest.mark.slow
def test_a_job_begun_with_large_chunks_resumes_with_smaller_ones(unfinished, caplog):
    with caplog.at_level("INFO", "bandits_jax"):
        resumed = run(out=unfinished, chunk_seeds=1)
    assert "1 seeds to a chunk" in caplog.text
    np.testing.assert_allclose(resumed.regret, run().regret, rtol=1e-4)


def test_a_signal_during_a_save_waits_for_it(tmp_path, monkeypatch):
    save = Store.save_chunks

    def signalled(store, part):
        signal.raise_signal(signal.SIGTERM)
        save(store, part)

    monkeypatch.setattr(Store, "save_chunks", signalled)
    with pytest.raises(KeyboardInterrupt):
        run(out=tmp_path)
    (chunk,) = (tmp_path / "chunks").iterdir()
    assert xr.load_dataset(chunk).seed.values.tolist() == list(range(8))


def test_a_truncated_chunk_runs_again(unfinished, watched, caplog):
    first = min((unfinished / "chunks").iterdir())
    first.write_bytes(first.read_bytes()[:3000])
    resumed = run(out=unfinished)
    assert watched.seeds == [*range(8), *range(24, 40)]
    assert f"{first} is damaged" in caplog.text
    assert_same(resumed, run())


def test_a_full_disk_loses_nothing(unfinished, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = {path: path.read_bytes() for path in (unfinished / "chunks").iterdir()}
    with monkeypatch.context() as patch, pytest.raises(bj.StorageError, match="No space left"):
        patch.setattr(os, "fsync", full)
        run(out=unfinished)
    assert {path: path.read_bytes() for path in (unfinished / "chunks").iterdir()} == before
    assert_same(run(out=unfinished), run())


def test_raising_seeds_adds_only_the_new_ones(tmp_path, watched):
    run(out=tmp_path, seeds=16)
    run(out=tmp_path, seeds=16)
    more = run(out=tmp_path)
    assert watched.seeds == list(range(40))
    assert_same(more, run())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"eta": 2, "root_seed": 1}, "root_seed: 0 there, 1 here\n  eta: 1.0 there, 2.0 here"),
        ({"learners": {"ucb": bj.UCB(3.0)}}, "learners.ucb.exploration: 1.0 there, 3.0 here"),
        ({"seeds": 10}, "holds seeds 0 to 39"),
    ],
)
def test_different_results_are_never_overwritten(tmp_path, keys, message):
    run(out=tmp_path)
    before = (tmp_path / "results.nc").read_bytes()
    with pytest.raises(bj.StorageError, match=message):
        run(out=tmp_path, **keys)
    assert (tmp_path / "results.nc").read_bytes() == before


@pytest.mark.slow
def test_the_order_and_spelling_of_learners_do_not_split_results(tmp_path):
    run(out=tmp_path, seeds=8, learners={"a": bj.UCB([1, 2]), "b": "uniform"})
    more = run(out=tmp_path, seeds=16, learners={"b": "uniform", "a": bj.UCB([1.0, 2.0])})
    assert more.learner.values.tolist() == ["a[exploration=1]", "a[exploration=2]", "b"]
    assert np.ptp(more.regret.sel(learner="b").values) == 0
    assert more.regret_curve_m2.sel(learner="b").max() < 1e-10


def test_a_second_writer_is_refused(tmp_path, cli):
    with Store(tmp_path / "busy").locked():
        assert "another process is writing" in cli("tradeoff", "out=busy", status=1).stderr


def test_split_jobs_merge_on_load(tmp_path):
    for name, first, seeds in (("late", 16, 24), ("early", 0, 16), ("again", 0, 16)):
        run(out=tmp_path / name, first_seed=first, seeds=seeds)
    assert_same(bj.load_results(tmp_path), run())
    run(out=tmp_path / "other", eta=2)
    assert len(bj.load_sweep(tmp_path)) == 2
    with pytest.raises(bj.InputError, match="differ in eta"):
        bj.load_results(tmp_path)
    run(out=tmp_path / "across", first_seed=8, seeds=16)
    with pytest.raises(bj.InputError, match="0 to 15 and 8 to 23 and 16 to 39 overlap"):
        bj.load_sweep(tmp_path)


@pytest.mark.slow
def test_a_job_killed_at_random_moments_ends_as_if_left_alone(tmp_path, cli):
    kills = 10
    seeds = 800 * kills
    words = (
        f"tradeoff learners=ucb steps=200 curve_points=4 chunk_seeds=2 seeds={seeds} out=x".split()
    )
    rng, chunks = np.random.default_rng(kills), tmp_path / "x" / "chunks"
    for number in [signal.SIGKILL] * kills + [signal.SIGTERM]:
        saved = len(list(chunks.glob("*.nc")))
        job = subprocess.Popen(
            [*COMMAND, *words, "save_every=0"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
        )
        while len(list(chunks.glob("*.nc"))) == saved and job.poll() is None:
            time.sleep(0.01)
        time.sleep(rng.uniform(0, 0.2))
        job.send_signal(number)
        message = job.communicate()[1]
    assert job.returncode == 130
    assert f"run the same command with out={tmp_path / 'x'}" in message
    cli(*words)
    assert_same(bj.load_results(tmp_path / "x"), run(seeds=seeds, save_every=10))


def test_results_of_format_version_1_open_whole():
    for results in bj.load_sweep(FORMAT_1 / "finished"):
        stored = xr.load_dataset(FORMAT_1 / "finished" / results.attrs["experiment"] / "results.nc")
        xr.testing.assert_equal(results, stored)
        assert bj.summarize(results)["mean"].notna().all()
    rewards = bj.load_results(FORMAT_1 / "finished" / "cdm").scaled_reward
    assert rewards.dims == ("seed", "delta", "learner") and rewards.shape == (3, 2, 5)


def test_an_unfinished_tradeoff_of_format_version_1_opens_and_is_not_extended(tmp_path):
    shutil.copytree(FORMAT_1 / "unfinished", tmp_path / "x")
    with pytest.raises(bj.StorageError, match=r"tradeoff behaved otherwise.*\n.*behaviour_version"):
        run(out=tmp_path / "x")
    stored = xr.load_dataset(next((FORMAT_1 / "unfinished" / "chunks").iterdir()))
    xr.testing.assert_equal(bj.load_results(tmp_path / "x"), stored)
