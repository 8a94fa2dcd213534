"""Fitting a job to the machine: its limits, its GPUs, and the size of its chunks."""

import functools
import gc
import json
import logging
import os
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import bandits_jax as bj
from bandits_jax.experiments import make_job
from bandits_jax.sweeps import chunks, limits, stream
from bandits_jax.sweeps.machine import Machine
from bandits_jax.sweeps.plan import make_plan
from tests.test_sweeps import assert_same, run

CARD = SimpleNamespace(platform="gpu", device_kind="card")


@pytest.fixture
def group(tmp_path, monkeypatch):
    """Writes files under a made-up /sys/fs/cgroup."""
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    "files",
    [
        {"cgroup": "0::/", "memory.max": "500000000", "cpu.max": "250000 100000"},
        {"cgroup": "0::/a/b", "a/memory.max": "500000000", "a/b/memory.max": "max"}
        | {"a/b/cpu.max": "300000 100000", "a/cpu.max": "max 100000"},
        {"cgroup": "4:memory:/box\n3:cpu,cpuacct:/box", "memory/memory.limit_in_bytes": "500000000"}
        | {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}
        | {"cpu,cpuacct/box/cpu.cfs_quota_us": "-1", "cpu,cpuacct/box/cpu.cfs_period_us": "100000"},
    ],
)
def test_a_containers_limits_are_honoured(group, files):
    group(files)
    assert (limits.memory_limit(), limits.usable_cores()) == (5e8, 3)


def test_slurms_grant_is_honoured(group, monkeypatch):
    assert (limits.memory_limit(), limits.usable_cores()) == (float("inf"), 64)
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "3")
    assert limits.memory_limit() == 300 * 2**20
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "200")
    assert limits.memory_limit() == 200 * 2**20
    with pytest.raises(bj.InputError, match="memory"):
        bj.run_cdm(arms=64, experts=512)


PEAK = """import resource, subprocess, sys
print(subprocess.call(sys.argv[1:]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def peak_gb(*words):
    """The status of a command and the most memory that it held.

    A small process starts it, because Linux counts the parent's size in a child's peak.
    """
    command = [sys.executable, "-c", PEAK, sys.executable, "-m", "bandits_jax", *words]
    status, kilobytes = subprocess.check_output(command).split()[-2:]
    return int(status), int(kilobytes) * 1024 / 1e9


@pytest.mark.slow
@pytest.mark.parametrize(("points", "cap", "status"), [(100_000, 1, 1), (50_000, 3, 0)])
def test_a_job_stays_under_its_memory_cap_or_is_refused(tmp_path, points, cap, status):
    words = f"steps=100000 curve_points={points} seeds=2 w=[0.5,0.9] memory_gb={cap}".split()
    found = peak_gb("tradeoff", *words, f"out={tmp_path}")
    assert found[0] == status and found[1] < cap


def planned(monkeypatch, gigabytes, seeds=10**6, recorded=None, **keys):
    monkeypatch.setattr(Machine, "find", lambda _: Machine((CARD,), 1e12, gigabytes * 1e9))
    return make_plan(make_job("cdm", keys), seeds, recorded).chunk_seeds


def test_chunks_of_long_runs_are_small(monkeypatch):
    on_cpu = [make_plan(make_job("cdm", {"steps": x}), 999).chunk_seeds for x in (1000, 10**7)]
    assert on_cpu == [16, 2]
    sizes = [planned(monkeypatch, 64, steps=10**power) for power in (3, 6, 7)]
    assert sizes[0] > 4000 and 200 < sizes[1] < 500 and sizes[2] < 50


def test_a_recorded_chunk_size_gives_way_to_a_smaller_device(monkeypatch):
    assert planned(monkeypatch, 64, seeds=10, recorded=3000) == 3000
    assert planned(monkeypatch, 4, recorded=3000) == planned(monkeypatch, 4) < 1000


@pytest.fixture
def sizes(monkeypatch):
    """Records the size of each chunk that starts, after calling `sizes.before` with it."""
    compile_chunk = stream.compile_chunk

    def watching(job, plan, adjustable):
        start, plan = compile_chunk(job, plan, adjustable)

        def watched(seeds):
            found.before(len(seeds))
            found.started.append(len(seeds))
            return start(seeds)

        return watched, plan

    found = SimpleNamespace(started=[], before=lambda size: None)
    monkeypatch.setattr(stream, "compile_chunk", watching)
    return found


@pytest.mark.slow
def test_chunks_shrink_when_the_device_runs_out_of_memory(sizes):
    def refuse(size):
        if size > 20:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")

    sizes.before = refuse
    found = run(chunk_seeds=None, devices=1)
    assert sizes.started == [20, 20]
    np.testing.assert_allclose(found.regret, run().regret, rtol=1e-4)
    with pytest.raises(bj.InputError, match=r"ran out of memory.*chunk_seeds"):
        run(chunk_seeds=40, devices=1)


@pytest.mark.slow
def test_chunks_shrink_when_they_prove_slow(sizes, monkeypatch):
    monkeypatch.setattr(stream, "LONGEST_CHUNK_SECONDS", 0.5)
    sizes.before = lambda size: time.sleep(size == 64)
    found = run(chunk_seeds=None, devices=1, seeds=256)
    assert sizes.started == [64, 64] + [16] * 8
    assert found.seed.values.tolist() == list(range(256))


def test_a_finished_chunk_is_saved_while_the_next_one_blocks(sizes, tmp_path):
    def block_until_saved(size):
        deadline = time.monotonic() + 60
        while sizes.started and not any(tmp_path.glob("chunks/*.nc")):
            assert (
                time.monotonic() < deadline
                and threading.main_thread() is not threading.current_thread()
            )
            time.sleep(0.01)

    sizes.before = block_until_saved
    found = run(out=tmp_path, seeds=16, save_every=0.3)
    sizes.before = lambda size: None
    assert_same(found, run(seeds=16))


def test_a_device_that_reports_no_memory_analysis_runs(monkeypatch):
    monkeypatch.setattr(chunks.jax.stages.Compiled, "memory_analysis", lambda self: None)
    assert run().sizes["seed"] == 40


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    """A driver that lists two GPUs of 10 GB, and a learner that records what its process sees."""
    (driver := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\necho '0, GPU-a, 9537\n1, GPU-b, 9537'"
    )
    driver.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    for name in ("JAX_PLATFORMS", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "spy.py").write_text(
        "import json, os, bandits_jax as bj\n"
        "json.dump(dict(os.environ), open(f'{os.getpid()}.json', 'w'))\n"
        "Spy = bj.UCB\n"
    )
    names = "CUDA_VISIBLE_DEVICES", "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_PREALLOCATE"
    return lambda: sorted(
        tuple(map(json.loads(x.read_text()).get, names)) for x in tmp_path.glob("*.json")
    )


SPY = [
    "tradeoff",
    "learners=ucb",
    "+learners.spy._target_=spy.Spy",
    "steps=200",
    "seeds=2",
    "out=x",
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "gpus", "share"),
    [
        ("launcher=joblib", "01", "0.7500"),
        ("launcher=submitit_local", "01", "0.7500"),
        ("launcher=joblib hydra.launcher.n_jobs=4 memory_gb=3", "0011", "0.3000"),
        ("launcher=joblib hydra.launcher.n_jobs=4", "0011", "0.3750"),
    ],
)
def test_workers_get_a_gpu_each_and_a_share_of_it(two_gpus, cli, words, gpus, share):
    if jax.default_backend() != "cpu":
        pytest.skip("the made-up GPUs would hide the real ones")
    cli(*SPY, "-m", f"root_seed=range({len(gpus)})", *words.split())
    assert two_gpus() == [(gpu, share, "false") for gpu in gpus]


def test_only_the_gpus_that_are_visible_count(two_gpus, monkeypatch):
    assert list(limits.visible_gpus()) == ["0", "1"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-b")
    assert limits.visible_gpus() == {"GPU-b": 9537 * 2**20}


def test_a_plugin_without_a_device_says_so_in_one_line(caplog):
    try:
        raise RuntimeError("cuInit(0) failed:\n no device")
    except RuntimeError:
        logging.getLogger("jax._src.xla_bridge").exception("Jax plugin configuration error")
    assert "No GPU can be used: cuInit(0) failed: no device" in caplog.text
    assert "Traceback" not in caplog.text


@pytest.mark.slow
def test_a_long_sweep_over_sizes_lets_go_of_its_old_programs(monkeypatch):
    monkeypatch.setattr(
        chunks, "_chunk_function", functools.lru_cache(2)(chunks._chunk_function.__wrapped__)
    )
    alive = []
    for arms in range(2, 8):
        bj.run_cdm(["wmv"], arms=arms, expert_model="oracle", steps=5, seeds=1, deltas=0.5)
        gc.collect()
        alive.append(len(jax.devices("cpu")[0].client.live_executables()))
    assert alive[1] > alive[0] and alive[-1] <= alive[1]
