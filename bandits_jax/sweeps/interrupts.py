"""Treating every signal to stop like Ctrl-C, and keeping them from cutting a save short."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any


class Interrupts:
    def __init__(self) -> None:
        self.received: int | None = None
        self.warned = False
        """Whether a scheduler has said that it may soon end the job."""
        self._holding = False

    def stop(self, number: int, frame: object) -> None:
        first, self.received = self.received is None, self.received or number
        if first and not self._holding:
            self.check()

    def warn(self, number: int, frame: object) -> None:
        self.warned = True

    def check(self) -> None:
        """Raise if a signal has come.

        Long loops call this, because Python drops an exception raised inside a garbage-collection
        callback, and JAX has one.
        """
        if self.received:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """A signal in here waits for the next `check`."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False


def stop_signals() -> list[int]:
    """Ctrl-C, `kill`, and a closed terminal unless `nohup` has chosen to ignore that."""
    hangup = getattr(signal, "SIGHUP", None)
    hangups = [hangup] if hangup and signal.getsignal(hangup) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *hangups]


@contextlib.contextmanager
def interruptible() -> Iterator[Interrupts]:
    """Raise `KeyboardInterrupt` on a signal to stop.

    Slurm preempts with SIGTERM and then SIGUSR2, on which submitit requeues the job. So under
    submitit the first only warns, and the second is handed back once the job has saved.
    """
    interrupts = Interrupts()
    handlers: dict[int, Any] = dict.fromkeys(stop_signals(), interrupts.stop)
    requeues = "SUBMITIT_EXECUTOR" in os.environ and callable(signal.getsignal(signal.SIGUSR2))
    if requeues:
        handlers |= {signal.SIGTERM: interrupts.warn, signal.SIGUSR2: interrupts.stop}
    if threading.current_thread() is not threading.main_thread():
        handlers = {}
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield interrupts
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if requeues and interrupts.received == signal.SIGUSR2:
            signal.raise_signal(signal.SIGUSR2)
