"""Commands that run the service."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from wordmeter.store import Store


def open_store() -> "Store":
    """Return this machine's store, migrated."""
    from wordmeter.processes import starting_up

    with starting_up():
        from wordmeter.settings import Settings
        from wordmeter.store import Store

    store = Store(Settings())
    store.database.migrate()
    return store


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs an API key.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1), help="The number of API processes.")
@click.option("--no-worker", is_flag=True, help="Run no job worker beside the API.")
@click.option("--demo", is_flag=True, help="First learn demo models from synthetic household days.")
def serve(host: str, port: int, workers: int, no_worker: bool, demo: bool) -> None:
    """Serve the API, with one job worker beside it.

    The database is migrated first.
    """
    from wordmeter.processes import starting_up

    with starting_up():
        from wordmeter import serving

    serving.serve(open_store(), host, port, workers, with_worker=not no_worker, demo=demo)


@click.command()
@click.option("--queue", default="cpu", show_default=True, type=click.Choice(["cpu", "gpu"]))
def worker(queue: str) -> None:
    """Run jobs only."""
    from wordmeter_worker.consumer import check_device, run_worker

    check_device(queue)
    run_worker(open_store().settings, queue)


@click.command("compile")
def compile_kernels() -> None:
    """Compile the kernels now, so that the first start is quick."""
    from wordmeter.api.app import warm_up
    from wordmeter.kinds import warm_up_learning

    warm_up()
    warm_up_learning()
