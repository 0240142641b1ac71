"""What each of the service's processes sets up: its log, and its end when its parent ends."""

import ctypes
import gc
import logging
import multiprocessing
import os
import platform
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from pydantic_core import to_json

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, KEPT_BYTES = -1, -3, 32 * 2**20
POT_WITHOUT_TORCH = "POT_BACKEND_DISABLE_PYTORCH"

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonFormatter(logging.Formatter):
    """Writes a line of JSON with the record's `extra={"fields": ...}`.

    An exception is logged by its type and stack alone, because its message may quote readings or a password.
    """

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, object] = {"request_id": request_id.get(), **getattr(record, "fields", {})}
        if record.exc_info and record.exc_info[0]:
            kind, error, stack = record.exc_info
            fields["error"] = f"{kind.__module__}.{kind.__qualname__}"
            fields["stack"] = [f"{own.filename}:{own.lineno} {own.name}" for own in traceback.extract_tb(stack)]
            if isinstance(error, OSError) and error.errno:
                fields["cause"] = os.strerror(error.errno)
        return log_line(record.created, record.levelname.lower(), record.getMessage(), fields)


def log_line(time: float, level: str, message: str, fields: dict[str, object]) -> str:
    """Return a line of the log."""
    line = {"time": datetime.fromtimestamp(time, UTC), "level": level, "message": message, **fields}
    return to_json({name: value for name, value in line.items() if value is not None}).decode()


@contextmanager
def starting_up() -> Iterator[None]:
    """Keep the garbage collector away from what a process builds as it starts, which lives as long as it does."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def reuse_memory() -> None:
    """Have glibc keep some freed memory. Fresh pages for each body would add a fifth to a large request's cost."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, KEPT_BYTES // 2)
        mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)


def set_up_process() -> None:
    """Log JSON to standard error and, in a child process, take the parent's death as a SIGTERM."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("wordmeter").setLevel(logging.INFO)
    if parent := multiprocessing.parent_process():

        def follow() -> None:
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=follow, daemon=True).start()
