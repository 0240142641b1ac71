"""Routes that draw."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from wordmeter.api.access import USE
from wordmeter.api.drawing import PICTURES, PictureOptions, draw, with_matplotlib
from wordmeter.api.explorer import takes
from wordmeter.api.intake.receiving import Intake, Received
from wordmeter.api.parameters import ClassifierRef, Ref, example
from wordmeter.api.routes.words import ONE_DAY
from wordmeter.api.service import Loaded, Served
from wordmeter.errors import InputError, NotFoundError
from wordmeter.hcw import HCW
from wordmeter.series import Batch
from wordmeter.series.body import SeriesBody, Text
from wordmeter.store import Store
from wordmeter.words.model import WordModel

router = APIRouter(prefix="/v1/models/{ref}", tags=["Pictures"], dependencies=USE)


class WordPictureOptions(PictureOptions):
    """The kind of image, and of which series."""

    id: Text | None = None
    """Where there are several series, the one to draw: its id, or its row number if they have no ids."""


class PictureBody(WordPictureOptions, SeriesBody):
    """One series to draw."""


INTAKE = Intake(WordPictureOptions, PictureBody)
Formatted = Annotated[PictureOptions, Query()]


def _pick(received: Received[WordPictureOptions]) -> tuple[Batch, PictureOptions]:
    batch, options, _ = received
    if options.id is None and len(batch) == 1:
        return batch, options
    ids = [str(row) for row in range(len(batch))] if batch.ids is None else batch.ids.tolist()
    if options.id not in ids:
        fault = (
            f"A plot shows one series, but there are {len(batch):,}" if options.id is None else "No series has that id"
        )
        raise InputError(f"{fault}. Choose one with `id`, such as {ids[0]:.60}.")
    return batch[ids.index(options.id)], options


def _report(loaded: Loaded, store: Store) -> Response:
    row = loaded.version
    facts = {
        "Learned" if row.dataset else "Imported": f"{row.created_at:%Y-%m-%d %H:%M} UTC",
        "Data set": row.dataset,
    }
    with suppress(NotFoundError):
        facts["Its name"] = row.dataset and store.datasets.get(row.dataset).name
    return HTMLResponse(with_matplotlib("wordmeter.plots.report").html_report(loaded.model, row.ref, facts))


@router.get("/report", response_class=HTMLResponse)
async def get_report(ref: Ref, service: Served) -> Response:
    """Show a version's parameters, figures and plots as one HTML page. Open its address in a browser, or save it."""
    return await service.heavy(_report, await service.load(ref), service.store, lane="drawing")


@router.get("/plot", **PICTURES)
async def plot_model(ref: Ref, options: Formatted, service: Served) -> Response:
    """Draw a whole model: every letter of every position, or a classifier's confusion matrix."""
    model = (await service.load(ref)).model
    return await draw(service, options, "confusion" if isinstance(model, HCW) else "model", model)


@router.get("/positions/{position}/plot", **PICTURES)
async def plot_alphabet(
    ref: Ref, position: Annotated[int, Path(ge=0, openapi_examples=example(0))], options: Formatted, service: Served
) -> Response:
    """Draw the letters of one position, counted from 0."""
    model = (await service.load(ref)).as_a(WordModel, "make words")
    return await draw(service, options, "alphabet", model, position)


@router.post("/plot", openapi_extra=takes(INTAKE, ONE_DAY | {"format": "png"}), **PICTURES)
async def plot_word(ref: Ref, request: Request, service: Served) -> Response:
    """Draw one series over its word."""
    model = (await service.load(ref)).as_a(WordModel, "make words")
    batch, options = await INTAKE.answer(request, _pick, timezone=model.domain_.timezone)
    return await draw(service, options, "word", model, batch)


@router.get("/plots/{picture}", **PICTURES)
async def plot_validation(
    ref: ClassifierRef,
    picture: Annotated[Literal["confusion", "roc", "training"], Path(openapi_examples=example("confusion"))],
    options: Formatted,
    service: Served,
) -> Response:
    """Draw a classifier's confusion matrix, its ROC curves, or its loss and accuracy while it trained."""
    return await draw(service, options, picture, (await service.load(ref)).as_a(HCW, "classify"))
