"""However a job is stopped, under any launcher, it saves, leaves nothing running, and resumes."""

import os
import signal
import subprocess
import time

import psutil
import pytest

import bandits_jax as bj
from tests.conftest import COMMAND

pytestmark = pytest.mark.slow
SEEDS = 3000
# It would save nothing by itself for ten minutes.
JOB = (
    "tradeoff learners=ucb steps=100000 curve_points=2 chunk_seeds=2 devices=1 "
    f"seeds={SEEDS} save_every=600 out=x"
)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def started(folder, words, jobs):
    """The command, once that many of its jobs have been computing for a moment."""
    with (folder / "log.txt").open("w") as log:
        command = [*COMMAND, *JOB.split(), *words.split()]
        job = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)
    until(lambda: logs(folder).count("seeds to a chunk") >= jobs)
    time.sleep(1)
    return job


def logs(folder):
    return "".join(x.read_text() for x in (folder / "log.txt", *folder.rglob("*.err")))


def saved_jobs(folder):
    return len({path.parent for path in folder.rglob("chunks/*.nc")})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    ("launcher", "jobs"),
    [("", 1), ("launcher=joblib hydra.launcher.n_jobs=3", 2), ("launcher=submitit_local", 2)],
)
def test_a_signal_saves_every_job_and_leaves_no_process(tmp_path, launcher, jobs, number):
    job = started(tmp_path, f"-m root_seed=0,1 {launcher}", jobs)
    workers = psutil.Process(job.pid).children(recursive=True)
    # A terminal signals its whole foreground group, and `kill` only the process.
    (os.kill if number == signal.SIGTERM else os.killpg)(job.pid, number)
    assert job.wait(60) == 130
    assert saved_jobs(tmp_path) == jobs
    until(lambda: not any(x.is_running() and x.status() != psutil.STATUS_ZOMBIE for x in workers))
    printed = (tmp_path / "log.txt").read_text()
    assert "Finished chunks are saved" in printed and "Traceback" not in printed


def test_a_preempted_job_saves_is_requeued_and_resumes(tmp_path):
    job = started(tmp_path, "-m root_seed=0 launcher=submitit_local", 1)
    family = psutil.Process(job.pid).children(recursive=True)
    (worker,) = (x for x in family if "submitit.core._submit" in x.cmdline())
    worker.send_signal(signal.SIGTERM)
    until(lambda: saved_jobs(tmp_path))
    worker.send_signal(signal.SIGUSR2)
    assert job.wait(300) == 0
    assert "already holds" in logs(tmp_path) and "Traceback" not in logs(tmp_path)
    assert bj.load_results(tmp_path / "x").seed.values.tolist() == list(range(SEEDS))
