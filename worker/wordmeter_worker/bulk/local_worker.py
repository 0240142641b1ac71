"""What a worker on this machine does as it starts. Dask calls `dask_setup`, also in one that replaces a dead one."""

import signal
from importlib import import_module

from wordmeter.processes import reuse_memory, starting_up


def dask_setup(worker: object) -> None:
    """Import now what all workers would otherwise import in turn, each during its first task of a kind."""
    # Ctrl-C reaches the workers too, and each would print a traceback. The command stops them instead.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    reuse_memory()
    with starting_up():
        for module in ("answers", "run"):
            import_module(f"wordmeter_worker.bulk.{module}")
