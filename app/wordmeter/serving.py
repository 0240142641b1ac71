"""`wordmeter serve`: the API's processes, with a job worker beside them."""

import os
import signal
import socket
import sys
import tempfile
import threading
from contextlib import suppress

import click
import uvicorn
from starlette.types import ASGIApp

from wordmeter.api.access import is_loopback
from wordmeter.demo import curl_line, submit_demo
from wordmeter.errors import ConflictError, ForbiddenError
from wordmeter.processes import POT_WITHOUT_TORCH, reuse_memory, set_up_process, starting_up
from wordmeter.store import Store
from wordmeter_worker.child import SPAWN
from wordmeter_worker.consumer import run_worker

# Requests in flight get this long to finish after SIGTERM.
GRACE_SECONDS = 20
# uvicorn replaces a process that does not answer it for this long, and parsing the largest body takes seconds.
HEALTH_SECONDS = 60


def serve(store: Store, host: str, port: int, workers: int, *, with_worker: bool, demo: bool) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    keyed = store.keys.required()
    if not keyed and not is_loopback(host):
        raise ForbiddenError(
            f"Listening on {host} would open meter data to the network. "
            "First make a key: `wordmeter keys create NAME --scope use`."
        )
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise ConflictError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    # uvicorn raises SIGTERM again once it has shut down. As SystemExit, that lets the clean-up below run.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if demo:
        _learn_demo(store)
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://{f'[{local}]' if ':' in local else local}:{port}"
    banner = f"wordmeter is ready. Explore it at {url}/docs"
    if demo:
        banner += (
            f"\nAsk the demo model, learned from synthetic days, for a word:\n\n{curl_line(url, with_key=keyed)}\n"
        )
    stopping = threading.Event()

    def beside() -> None:
        # The worker starts once the API is up, so that the two do not compete for the first seconds.
        if _wait_for_port(local, port, stopping):
            click.echo(banner)
            if with_worker:
                _keep_worker(store, stopping)

    thread = threading.Thread(target=beside)
    with tempfile.TemporaryDirectory(prefix="wordmeter-metrics-") as shared:
        if workers > 1:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        thread.start()
        try:
            uvicorn.run(
                "wordmeter.serving:application",
                factory=True,
                host=host,
                port=port,
                workers=workers,
                log_config=None,
                access_log=False,
                server_header=False,
                ws="none",
                timeout_graceful_shutdown=GRACE_SECONDS,
                timeout_worker_healthcheck=HEALTH_SECONDS,
            )
        finally:
            stopping.set()
            thread.join()


@starting_up()
def application() -> ASGIApp:
    """Set up one API process, and return what it serves."""
    from wordmeter.api.app import create_app
    from wordmeter.api.express import Express

    set_up_process()
    reuse_memory()
    # Word distances need POT, which would otherwise load torch.
    os.environ[POT_WITHOUT_TORCH] = "1"
    return Express(create_app())


def _learn_demo(store: Store) -> None:
    if ids := [job.id for job in submit_demo(store)]:
        click.echo("Learning the demo models from synthetic days. The first time, this also compiles the kernels.")
        process = SPAWN.Process(target=run_worker, args=(store.settings, "cpu", ids))
        process.start()
        try:
            process.join()
        finally:
            process.terminate()
        for job in map(store.jobs.get, ids):
            if job.status != "succeeded":
                raise ConflictError(f"The demo's {job.id} could not be made. {job.error or 'Its worker stopped.'}")


def _wait_for_port(host: str, port: int, stopping: threading.Event) -> bool:
    while not stopping.wait(0.05):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return True
    return False


def _keep_worker(store: Store, stopping: threading.Event) -> None:
    while not stopping.is_set():
        process = SPAWN.Process(target=run_worker, args=(store.settings, "cpu"))
        process.start()
        while not stopping.wait(1) and process.is_alive():
            pass
        process.terminate()
        process.join()
