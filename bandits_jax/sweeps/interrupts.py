"""Treating SIGTERM like Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Raise `KeyboardInterrupt` on either signal.

    Python drops an exception raised inside a garbage-collection callback, and JAX has one. Long
    loops therefore also call the function yielded here, which raises if a signal has come.
    """
    received = threading.Event()

    def check() -> None:
        if received.is_set():
            raise KeyboardInterrupt

    def handle(number: int, frame: object) -> None:
        received.set()
        check()

    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield check
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
