"""Treating SIGTERM like Ctrl-C, and keeping both from cutting a save short."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class Interrupts:
    def __init__(self) -> None:
        self._received = self._holding = False

    def handle(self, number: int, frame: object) -> None:
        self._received = True
        if not self._holding:
            self.check()

    def check(self) -> None:
        """Raise if a signal has come.

        Long loops call this, because Python drops an exception raised inside a garbage-collection
        callback, and JAX has one.
        """
        if self._received:
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """A signal in here waits for the next `check`."""
        self._holding = True
        try:
            yield
        finally:
            self._holding = False


@contextlib.contextmanager
def interruptible() -> Iterator[Interrupts]:
    """Raise `KeyboardInterrupt` on either signal."""
    interrupts = Interrupts()
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    previous = {number: signal.signal(number, interrupts.handle) for number in numbers}
    try:
        yield interrupts
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
