"""Routes for load balancers and monitoring."""

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CONTENT_TYPE_LATEST

from wordmeter.api.access import ANY_KEY
from wordmeter.api.journal import flush
from wordmeter.api.metrics import exposition
from wordmeter.api.service import Served

router = APIRouter(tags=["Health"])


@router.get("/health/live")
async def live() -> dict[str, str]:
    """Answer as long as the process does."""
    return {"status": "live"}


@router.get("/health/ready")
def ready(service: Served) -> dict[str, str]:
    """Answer if the database does. The kernels are warm before the port opens."""
    service.store.database.ping()
    return {"status": "ready"}


@router.get("/metrics", dependencies=ANY_KEY, response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Served) -> Response:
    """Report requests, series, queues and jobs for Prometheus."""
    flush()
    return Response(await run_in_threadpool(exposition, service.store.jobs), media_type=CONTENT_TYPE_LATEST)
