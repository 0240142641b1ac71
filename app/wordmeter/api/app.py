"""The FastAPI application, put together."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Request
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from wordmeter.analysis.warming import warm_up as warm_up_analysis
from wordmeter.api import front_door, problems
from wordmeter.api.access import Access
from wordmeter.api.gate import Gate
from wordmeter.api.intake.lifting import lift_series
from wordmeter.api.routes import collections, datasets, drift, fleet, health, jobs, models, pictures, words
from wordmeter.api.service import Service
from wordmeter.errors import InputError
from wordmeter.kinds import warm_up_serving
from wordmeter.reader.warming import warm_up as warm_up_reading
from wordmeter.settings import Settings
from wordmeter.store import Store


async def _refuse_stray_query(request: Request) -> None:
    """FastAPI ignores the query of a route that takes none, which would let a misplaced option pass unnoticed."""
    route = request.scope["route"]
    if request.query_params and not (route.dependant.query_params or route.openapi_extra):
        raise InputError(f"This route takes nothing in the query, and got {next(iter(request.query_params)):.60}.")


def warm_up() -> None:
    """Load, or compile, every kernel that a request can need."""
    warm_up_serving()
    warm_up_reading()
    warm_up_analysis()
    lift_series(b'{"series": [[1]]}')


def create_app() -> FastAPI:
    """Return the application for the settings in the environment, with every kernel ready to run."""
    warm_up()
    app = FastAPIOffline(
        title="wordmeter",
        version=version("wordmeter"),
        docs_url=None,
        redoc_url=None,
        static_url=front_door.STATIC_URL,
        responses=problems.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
    )
    store = Store(Settings())
    app.state.service, app.state.access = Service(store), Access(store.keys)
    app.include_router(words.router)
    for subject in (datasets, jobs, models, pictures, collections, fleet, drift):
        app.include_router(subject.router, dependencies=[Depends(_refuse_stray_query)])
    app.include_router(health.router)
    app.add_api_route("/", lambda: RedirectResponse("/docs"), include_in_schema=False)
    app.add_middleware(Gate)
    problems.install(app)
    front_door.install(app)
    return app
