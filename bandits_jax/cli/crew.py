"""The processes of a launcher on this machine: dealing GPUs to them, and stopping them together."""

import contextlib
import functools
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import filelock
import psutil

from bandits_jax.sweeps.interrupts import stop_signals
from bandits_jax.sweeps.limits import visible_gpus

LOCAL_LAUNCHERS = ("joblib", "submitit_local")
FOLDER, GPUS = "BANDITS_JAX_CREW", "BANDITS_JAX_CREW_GPUS"
PARTING = "parting.txt"
POLL_SECONDS = 0.1
EXIT_SECONDS = 10


def is_supervised() -> bool:
    return FOLDER in os.environ


def gpus() -> list[str]:
    """The GPUs that the command was started with. submitit hides them from its jobs."""
    return os.getenv(GPUS, "").split()


def supervise() -> int:
    """Run this command anew, and return its status. Told to stop, it lets its jobs save first.

    It gets a session of its own, since a launcher that hears Ctrl-C kills its workers at once.
    """
    received: list[int] = []
    for number in stop_signals():
        signal.signal(number, lambda number, _: received.append(number))
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {FOLDER: folder, GPUS: " ".join(visible_gpus())}
        # Workers that are killed leave their semaphores to be cleared, which needs no warning.
        environment.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
        command = [sys.executable, *sys.orig_argv[1:]]
        launcher = subprocess.Popen(command, env=environment, start_new_session=True)
        while launcher.poll() is None and not received:
            time.sleep(POLL_SECONDS)
        if received:
            _stop(launcher, Path(folder))
        if (parting := Path(folder, PARTING)).exists():
            print(parting.read_text("utf-8"), file=sys.stderr)
    return 130 if received else launcher.returncode


def _stop(launcher: subprocess.Popen, folder: Path) -> None:
    launcher.send_signal(signal.SIGSTOP)  # so that it neither starts nor kills a job meanwhile
    working = {path: int(path.name.split("-")[0]) for path in folder.glob("*.working")}
    for process in working.values():
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGINT)
    while any(path.exists() and _is_alive(process) for path, process in working.items()):
        time.sleep(POLL_SECONDS)
    launcher.send_signal(signal.SIGINT)
    launcher.send_signal(signal.SIGCONT)
    with contextlib.suppress(subprocess.TimeoutExpired):
        launcher.wait(EXIT_SECONDS)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(launcher.pid, signal.SIGKILL)


def _is_alive(process: int) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    return False


@contextlib.contextmanager
def working(parting: str) -> Iterator[None]:
    """Have the supervisor, if there is one, wait for this job. If it is stopped, say `parting`."""
    with contextlib.ExitStack() as stack:
        if folder := os.getenv(FOLDER):
            stack.enter_context(
                tempfile.NamedTemporaryFile(dir=folder, prefix=f"{os.getpid()}-", suffix=".working")
            )
        try:
            yield
        except KeyboardInterrupt:
            if folder:  # said once for all jobs, and not in the files where submitit keeps theirs
                Path(folder, PARTING).write_text(parting, "utf-8")
            else:
                print(parting, file=sys.stderr)
            raise


@functools.cache  # the lock lasts as long as the process, as JAX's hold on the GPU does
def take_gpu(workers: int) -> filelock.FileLock | None:
    """Wait for one of `workers` places, dealt over the GPUs in turn, and see only its GPU."""
    from bandits_jax.sweeps.tuning import USUAL_GPU_SHARE, limit_gpu_share

    if not (names := gpus()):
        return None
    workers = workers if workers > 0 else os.cpu_count() or 1  # joblib's -1 is all the cores
    places = range(max(workers, len(names)))
    for place in itertools.cycle(places):
        lock = filelock.FileLock(Path(os.environ[FOLDER], f"{place}.lock"))
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=POLL_SECONDS / len(places))
            break
    gpu = place % len(names)
    os.environ["CUDA_VISIBLE_DEVICES"] = names[gpu]
    limit_gpu_share(USUAL_GPU_SHARE / len(places[gpu :: len(names)]))
    return lock
