"""Jobs, plots and reproductions replace and delete only what they wrote."""

import errno
import fcntl
import json
import os
import socket
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hydra.core.utils import setup_globals
from omegaconf import OmegaConf

import bandits_jax as bj
from bandits_jax import catalog
from bandits_jax.cli.job import folder_name
from bandits_jax.command import Request
from bandits_jax.experiments.plotting import plot_folder
from bandits_jax.experiments.replay.settings import ReplaySettings
from bandits_jax.experiments.reporting import run_and_report
from bandits_jax.experiments.tradeoff.job import tradeoff_job
from bandits_jax.experiments.tradeoff.settings import TradeoffSettings
from bandits_jax.reproduce import ReproduceSettings
from bandits_jax.reproduce.run import reproduce
from bandits_jax.results.files import LOCK_FILE
from bandits_jax.results.ownership import RECORD
from bandits_jax.sweeps import lock
from bandits_jax.sweeps.runner import run_job
from tests.test_sweeps import KEYS, assert_same, run, unfinished, watched  # noqa: F401

BYSTANDERS = [
    ".lock",
    ".notes.partial",
    ".results.nc.partial",
    "chunks/.mine.7.partial",
    "chunks/deep/seeds.nc",
    "chunks/notes.txt",
    "chunks/ocean.nc",
    "experts.csv",
    "figure.pdf",
    "figures/mine.png",
]
OUR_NAMES = ["summary.csv", "figure.png", "results.nc", "chunks", "figures/allocation.pdf"]


def command(folder, seeds=16):
    keys = {key: value for key, value in KEYS.items() if key != "learners"} | {"seeds": seeds}
    request = Request(folder, {"ucb": "ucb"}, {})
    return run_and_report("tradeoff", TradeoffSettings.parse(keys), request)


def put(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"the user's {name}")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("clash", [None, *OUR_NAMES])
@pytest.mark.slow_after(2)
def test_a_job_in_a_folder_of_other_files_leaves_them_all_as_they_were(tmp_path, clash):
    rng = np.random.default_rng(list(str(clash).encode()))
    names = [name for name in BYSTANDERS if clash is None or rng.random() < 0.6]
    put(tmp_path, [clash] * bool(clash) + [x for x in names if not x.startswith(f"{clash}/")])
    before = contents(tmp_path)

    def work():
        command(tmp_path)
        command(tmp_path, seeds=24)
        plot_folder(tmp_path)

    if clash:
        with pytest.raises(bj.StorageError, match=clash):
            work()
    else:
        work()
        plot_folder(tmp_path)
        for summary in ("summary.csv", "figures/summary.csv"):
            assert set(pd.read_csv(tmp_path / summary).seeds) == {24}
    assert contents(tmp_path).items() >= before.items()


def test_a_replay_is_refused_before_it_would_replace_its_own_table(tmp_path):
    rows = [f"{task},{worker},{task % 2},{task % 2}" for task in range(9) for worker in "ab"]
    (tmp_path / "experts.csv").write_text("\n".join(["task,worker,label,gold", *rows]))
    put(tmp_path, ["summary.csv", "chunks/notes.txt"])
    before, settings = contents(tmp_path), ReplaySettings(table=str(tmp_path / "experts.csv"))
    with pytest.raises(bj.StorageError, match=r"summary\.csv, .*experts\.csv would be replaced"):
        run_and_report("replay", settings, Request(tmp_path, {"wmv": "wmv"}, {}))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["claims.md", "educational.csv", "figures/figure_A15.pdf"])
def test_a_reproduction_is_refused_before_it_starts(tmp_path, name):
    put(tmp_path, [name])
    with pytest.raises(bj.StorageError, match=name):
        reproduce(ReproduceSettings(), Request(tmp_path, {}, {}))
    assert list(contents(tmp_path)) == [tmp_path / name]


def test_a_multirun_keeps_the_users_own_record(cli, tmp_path):
    put(tmp_path, ["multirun.yaml"])
    assert "multirun.yaml would be" in cli("cdm", "-m", "arms=2,3", "out=.", status=1).stderr
    assert contents(tmp_path) == {tmp_path / "multirun.yaml": b"the user's multirun.yaml"}


@pytest.mark.parametrize("attrs", [{}, {"format_version": 1}, {"format_version": "CF-1.8"}])
def test_another_programs_netcdf_file_is_refused_by_name(tmp_path, attrs):
    xr.Dataset({"depth": 3}, attrs=attrs).to_netcdf(tmp_path / "results.nc", engine="h5netcdf")
    before = contents(tmp_path)
    with pytest.raises(bj.StorageError, match=r"results\.nc is damaged or is no results file"):
        run(out=tmp_path)
    assert contents(tmp_path).items() >= before.items()


def test_an_empty_folder_of_the_users_stays(tmp_path):
    (tmp_path / "chunks").mkdir()
    run(out=tmp_path)
    assert list((tmp_path / "chunks").iterdir()) == []


def test_reports_without_a_record_are_replaced_only_if_they_are_as_we_write_them(tmp_path):
    command(tmp_path)
    for name in (RECORD, "plan.csv", "estimates.csv"):  # as version 0.2.0 left the folder
        (tmp_path / name).unlink()
    command(tmp_path, seeds=24)
    assert set(pd.read_csv(tmp_path / "summary.csv").seeds) == {24}
    (tmp_path / RECORD).unlink()
    with (tmp_path / "summary.csv").open("a") as summary:
        summary.write("my note\n")
    with pytest.raises(bj.StorageError, match=r"summary\.csv"):
        command(tmp_path, seeds=32)
    bj.summarize(bj.load_results(tmp_path)).to_csv(tmp_path / "summary.csv", index=False)
    for _ in range(2):
        with pytest.raises(bj.StorageError, match=r"summary\.csv"):
            command(tmp_path, seeds=32)
        (tmp_path / RECORD).unlink(missing_ok=True)


@pytest.mark.parametrize("number", [errno.EIO, errno.EAGAIN, errno.EACCES])
def test_a_chunk_that_cannot_be_read_just_now_is_kept(unfinished, watched, monkeypatch, number):  # noqa: F811
    def failing(path):
        raise OSError(number, os.strerror(number))

    before = contents(unfinished)
    with (
        monkeypatch.context() as patch,
        pytest.raises(bj.StorageError, match=r"cannot read .*seeds-"),
    ):
        patch.setattr(Path, "read_bytes", failing)
        run(out=unfinished)
    assert contents(unfinished) == before
    with min(unfinished.glob("chunks/*.nc")).open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run(out=unfinished)
    assert watched.seeds == list(range(24, 40))


@pytest.mark.slow
def test_a_stopped_job_is_drawn_from_its_saved_seeds(unfinished, caplog):  # noqa: F811
    run(out=unfinished / "other", eta=2)
    put(unfinished, [f"early/{LOCK_FILE}"])
    plot_folder(unfinished)
    summary = pd.read_csv(unfinished / "figures" / "summary.csv")
    assert dict(zip(summary.eta, summary.seeds, strict=True)) == {1: 24, 2: 40}
    assert "only 24 of 40 seeds" in caplog.text and "early is left out" in caplog.text
    panels = bj.plot(bj.load_sweep(unfinished))["rescaled_regret"].axes
    assert ["24 of 40 seeds" in axes.get_title("left") for axes in panels] == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize("missing", [0, 8, 16])
def test_a_missing_part_of_a_split_job_is_said(tmp_path, caplog, missing):
    launch = {"hydra": {"overrides": {"task": ["first_seed=range(0,24,8)", "seeds=8"]}}}
    (tmp_path / "multirun.yaml").write_text(json.dumps(launch))
    for first in {0, 8, 16} - {missing}:
        settings = TradeoffSettings(
            steps=200, curve_points=4, chunk_seeds=2, seeds=8, first_seed=first
        )
        run_job(tradeoff_job(settings, "ucb"), tmp_path / str(first), swept={"first_seed": first})
    results = bj.load_results(tmp_path)
    assert (results.sizes["seed"], results.attrs["planned_seeds"]) == (16, 24)
    assert "only 16 of 24 seeds" in caplog.text


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_job_resumes_on_another_machine(tmp_path, monkeypatch, number):
    def no_flock(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", no_flock)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.6)
    with lock.sole_writer(tmp_path):
        (lease,) = tmp_path.glob("*.lease")
        left_behind = lease.read_text().replace(socket.gethostname(), "another-node")
        with pytest.raises(bj.StorageError, match="another process is writing"):
            run(out=tmp_path)
    assert "another-node" in left_behind
    lease.write_text(left_behind)
    assert_same(run(out=tmp_path), run())


def test_a_job_extended_under_another_jax_records_both(tmp_path, monkeypatch):
    version = metadata.version
    with monkeypatch.context() as patch:
        patch.setattr(metadata, "version", lambda name: "0.1" if name == "jax" else version(name))
        run(out=tmp_path, seeds=8)
    run(out=tmp_path, seeds=24)
    versions = json.loads(bj.load_results(tmp_path).attrs["versions"])
    assert versions["jax"] == f"0.1, {version('jax')}" and versions["numpy"] == version("numpy")


@pytest.mark.parametrize("name", ["cdm", "tradeoff", "replay", "reproduce"])
def test_default_runs_in_one_second_get_their_own_folders(name):
    setup_globals()
    assert len({OmegaConf.create(catalog.read_conf(name)).out for _ in range(3)}) == 3


def test_long_values_in_any_script_make_folders(tmp_path):
    names = {folder_name({"title": letter * 90 + end}) for letter in "漢𠀀" for end in "ab"}
    for name in names:
        (tmp_path / name).mkdir()
    assert len(names) == 4
    assert folder_name({"title": "漢" * 80}) == "title=" + "漢" * 80
