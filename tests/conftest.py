import collections
import gc
import math
import os
import subprocess
import sys
import tempfile
import time

import pytest

import bandits_jax as bj

# One compilation cache for the run, which its workers and the commands they start all share.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _cache = tempfile.TemporaryDirectory()
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _cache.name
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
os.environ |= {"JAX_NUM_CPU_DEVICES": "4", "JAX_NUMPY_RANK_PROMOTION": "raise"}
bj.setup()
gc.set_threshold(100_000)  # as the command line does, since tracing makes many lasting objects
# These test the machinery around the kernels, and count on four devices.
ON_CPU = ("sweeps", "machines", "stopping", "folders", "cli", "h100")
# The slow tests in these play many small programs, whose machine code takes longer to optimise
# than to run.
SMALL_PROGRAMS = (
    "backends", "cdm", "docs", "feedback", "fields", "figures", "h100", "kernel_inputs", "learners",
    "library", "live_file", "live_pandas", "live_replay", "own_world", "reproduce", "study",
    "worlds",
)  # fmt: skip

COMMAND = [sys.executable, "-m", "bandits_jax"]


def pytest_addoption(parser):
    help = "skip the tests that have not begun by this Unix time"
    parser.addoption("--skip-after", type=float, default=math.inf, help=help)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if time.time() > item.config.option.skip_after:
        pytest.skip("NOT run, for lack of time")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = collections.Counter()
    for item in items:
        seen[item.function] += 1
        for name in ("slow", "thorough"):
            mark = item.get_closest_marker(f"{name}_after")
            if mark and seen[item.function] > mark.args[0]:
                item.add_marker(name)


@pytest.fixture(autouse=True, scope="module")
def cpu_where_needed(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.path.stem.removeprefix("test_") in ON_CPU:
            patch.setenv("JAX_PLATFORMS", "cpu")
            from jax import devices  # only now, because JAX reads the settings above on import

            patch.setattr("jax.local_devices", lambda: devices("cpu"))
        yield


@pytest.fixture(autouse=True, scope="module")
def forget_programs(request):
    """Or a worker of the slow tests would run out of memory maps."""
    yield
    if request.config.option.markexpr != "not slow":
        from jax import clear_caches

        clear_caches()
        gc.collect()


@pytest.fixture(autouse=True)
def unoptimised_where_quicker(request, monkeypatch):
    from jax import config

    marks = {mark.name for mark in request.node.iter_markers()}
    small = request.path.stem.removeprefix("test_") in SMALL_PROGRAMS
    skips = small and "slow" in marks and "optimised" not in marks
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(skips))
    config.update("jax_disable_most_optimizations", skips)


@pytest.fixture
def cli(tmp_path):
    """Run `bandits-jax` in an empty folder, and insist on the exit status."""

    def run(*words, status=0):
        done = subprocess.run(
            [*COMMAND, *words], cwd=tmp_path, capture_output=True, text=True, timeout=2400
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
