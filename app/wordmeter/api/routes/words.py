"""Routes that use a model, or plain SAX, on series."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from pydantic import Field

from wordmeter.api.access import USE
from wordmeter.api.bodies import EncodeBody, Many, SaxBody, SaxOptions, Strict, WordOptions
from wordmeter.api.explorer import ALSO_ARROW, ClassifierRef, Ref, example, takes
from wordmeter.api.intake import Intake, Received
from wordmeter.api.replies import ModelWords, Predictions, Words, provenance, reply, words_of
from wordmeter.api.service import Served, service_of
from wordmeter.hcw import HCW
from wordmeter.meaning import Described
from wordmeter.sax.paa import gaussian_breakpoints, sax_symbols
from wordmeter.series.moments import Normalizer
from wordmeter.synthetic import example_day
from wordmeter.word_model import MAX_WORD_SIZE, WordModel

router = APIRouter(prefix="/v1", tags=["Words and classes"], dependencies=USE)

SAX_INTAKE, MODEL_INTAKE = Intake(SaxOptions, SaxBody), Intake(WordOptions, EncodeBody)
ONE_DAY = {"series": [example_day()]}


@router.post(
    "/sax",
    response_model=Words,
    responses=ALSO_ARROW,
    openapi_extra=takes(SAX_INTAKE, ONE_DAY | {"word_size": 8, "alphabet_size": 8, "stats": True}),
)
async def sax(request: Request) -> Response:
    """Turn each series into a SAX word. No model is needed."""

    def work(received: Received[SaxOptions]) -> Response:
        batch, options, _ = received
        breakpoints, normalizer = gaussian_breakpoints(options.alphabet_size), Normalizer(options.normalize)
        return reply(
            request, received, words_of(request, sax_symbols(batch, options.word_size, breakpoints, normalizer))
        )

    return await SAX_INTAKE.answer(request, work)


@router.post(
    "/models/{ref}/encode", response_model=ModelWords, responses=ALSO_ARROW, openapi_extra=takes(MODEL_INTAKE, ONE_DAY)
)
async def encode(ref: Ref, request: Request) -> Response:
    """Turn each series into a model's word."""
    loaded = await service_of(request).load(ref)
    model = loaded.as_a(WordModel, "make words")

    def work(received: Received[WordOptions]) -> Response:
        batch = model.accept(received.batch)
        return reply(request, received, words_of(request, model.encode(batch)), **provenance(loaded, batch))

    return await MODEL_INTAKE.answer(request, work, timezone=model.domain_.timezone)


@router.post(
    "/models/{ref}/predict",
    response_model=Predictions,
    responses=ALSO_ARROW,
    openapi_extra=takes(MODEL_INTAKE, ONE_DAY),
)
async def predict(ref: ClassifierRef, request: Request) -> Response:
    """Give each series a class, with the probability of every class."""
    loaded = await service_of(request).load(ref)
    model = loaded.as_a(HCW, "classify")

    def work(received: Received[WordOptions]) -> Response:
        batch = model.accept(received.batch)
        probabilities = model.probabilities(batch)
        columns = {"labels": model.classes_[probabilities.argmax(axis=1)], "probabilities": probabilities}
        return reply(request, received, columns, **provenance(loaded, batch), classes=model.classes_.tolist())

    return await MODEL_INTAKE.answer(request, work, timezone=model.domain_.timezone, quick=False)


class DecodeBody(Strict):
    """Words of one model."""

    words: Annotated[Many[Annotated[str, Field(max_length=MAX_WORD_SIZE)]], Field(min_length=1)]


class Decoded(Described):
    """The level that each letter stands for."""

    model: str
    version: int
    levels: list[list[float | None]]
    """For each word, the mean value of each of its letters, on the model's scale. `_` gives null."""


@router.post("/models/{ref}/decode")
async def decode(
    ref: Ref, body: Annotated[DecodeBody, Body(openapi_examples=example({"words": ["abaaba"]}))], service: Served
) -> Decoded:
    """Turn words back into levels."""
    loaded = await service.load(ref)
    levels: Any = await service.heavy(loaded.as_a(WordModel, "make words").decode, body.words)
    return Decoded(model=loaded.version.model, version=loaded.version.version, levels=levels.tolist())
