"""One writer to a folder at a time, on any file system."""

import contextlib
import errno
import logging
from collections.abc import Iterator
from pathlib import Path

import filelock

from bandits_jax.errors import StorageError
from bandits_jax.results.files import LOCK_FILE

log = logging.getLogger(__name__)

NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
LEASE_SECONDS = 30.0


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Hold `folder`. The hold ends however its holder dies, and on whichever machine."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = _acquired(folder / LOCK_FILE)
    except filelock.Timeout:
        raise StorageError(
            f"another process is writing to {folder}: wait for it, or choose another out"
        ) from None
    except OSError as error:
        raise StorageError(f"cannot write to out={folder}: {error.strerror}") from error
    try:
        yield
    finally:
        lock.release()


def _acquired(path: Path) -> filelock.BaseFileLock:
    try:
        lock: filelock.BaseFileLock = filelock.FileLock(path, fallback_to_soft=False)
        lock.acquire(blocking=False)
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
        # A holder on another machine shows that it is alive by renewing a lease.
        lease = path.with_suffix(".lease")
        if lease.exists():
            log.info("waiting up to %.0f s to see if %s is in use", LEASE_SECONDS, path.parent)
        lock = filelock.SoftFileLease(lease, lease_duration=LEASE_SECONDS)
        lock.acquire(timeout=1.5 * LEASE_SECONDS)
    return lock
