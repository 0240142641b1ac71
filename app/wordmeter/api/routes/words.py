"""Routes that use a model, or plain SAX, on series."""

from typing import Annotated

from fastapi import APIRouter, Body, Request, Response

from wordmeter.api.access import USE
from wordmeter.api.explorer import ALSO_ARROW, takes
from wordmeter.api.intake.bodies import EncodeBody, SaxBody, SaxOptions, WordList, WordOptions, WordsBody
from wordmeter.api.intake.receiving import Intake, Received
from wordmeter.api.parameters import ClassifierRef, Ref, example
from wordmeter.api.records import as_json
from wordmeter.api.replies import ModelScores, ModelWords, OfVersion, Predictions, Words, provenance, reply
from wordmeter.api.service import Served, service_of
from wordmeter.errors import InputError
from wordmeter.hcw import HCW
from wordmeter.sax.paa import gaussian_breakpoints, sax_symbols
from wordmeter.series.moments import Normalizer
from wordmeter.synthetic import example_day
from wordmeter.words.model import WordModel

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
        return reply(request, received, {"words": sax_symbols(batch, options.word_size, breakpoints, normalizer)})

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
        return reply(request, received, model.answer(batch), **provenance(loaded, batch))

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
        about = provenance(loaded, batch) | {"classes": model.classes_.tolist()}
        return reply(request, received, model.answer(batch), **about)

    return await MODEL_INTAKE.answer(request, work, timezone=model.domain_.timezone, quick=False)


@router.post(
    "/models/{ref}/score",
    response_model=ModelScores,
    responses=ALSO_ARROW,
    openapi_extra=takes(MODEL_INTAKE, ONE_DAY),
    summary="Score series against a model's fleet",
)
async def score(ref: Ref, request: Request) -> Response:
    """Say how atypical each series is among those that the model learned. 1 is ordinary, and higher is atypical."""
    loaded = await service_of(request).load(ref)
    model = loaded.as_a(WordModel, "score series")

    def work(received: Received[WordOptions]) -> Response:
        batch = model.accept(received.batch)
        return reply(request, received, {"scores": -model.score_samples(received.batch)}, **provenance(loaded, batch))

    return await MODEL_INTAKE.answer(request, work, timezone=model.domain_.timezone)


class Decoded(OfVersion):
    """For each word, what each of its letters stands for, on the model's scale. `_` gives null."""

    levels: list[list[float | None]]
    """The letter's mean value."""
    low: list[list[float | None]]
    high: list[list[float | None]]
    """Four fifths of its values lie between `low` and `high`."""


@router.post("/models/{ref}/decode", response_model=Decoded, summary="Turn words back into levels")
async def decode(
    ref: Ref, body: Annotated[WordsBody, Body(openapi_examples=example({"words": ["abaaba"]}))], service: Served
) -> Response:
    """Give each letter's mean value, with a band."""
    loaded = await service.load(ref)
    model = loaded.as_a(WordModel, "make words")

    def work() -> Response:
        levels, low, high = (own.tolist() for own in (model.decode(body.words), *model.bands(body.words)))
        return as_json(Decoded(**loaded.named, levels=levels, low=low, high=high))

    return await service.heavy(work)


class PairsBody(WordsBody):
    """Two lists of words, of the same length or one of them a single word."""

    others: WordList


class Distances(OfVersion):
    """The distance within each pair."""

    distances: list[float]


@router.post("/models/{ref}/distance", summary="Measure the distance between words")
async def distance(
    ref: Ref,
    body: Annotated[PairsBody, Body(openapi_examples=example({"words": ["abaaba"], "others": ["abaabb", "bbbbbb"]}))],
    service: Served,
) -> Distances:
    """Compare words of this version by the Wasserstein distance between their letters' values."""
    loaded = await service.load(ref)
    if len({len(body.words), len(body.others)} - {1}) > 1:
        raise InputError(f"There are {len(body.words)} words and {len(body.others)} others. Send as many, or one.")
    distances = await service.heavy(loaded.as_a(WordModel, "make words").distance, body.words, body.others)
    return Distances(**loaded.named, distances=distances.tolist())
