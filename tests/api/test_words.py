import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from tests.servers import refusal
from wordmeter import SAX, SAXO
from wordmeter.synthetic import household_days

ARROW = "application/vnd.apache.arrow.stream"
BOTH_WAYS = {"Content-Type": ARROW, "Accept": ARROW}
DAYS = household_days(12, 8)
X = DAYS.values.reshape(-1, 48)
STAMPS = [f"2030-01-15T{slot // 2:02}:{slot % 2 * 30:02}:00" for slot in range(48)]


def stream(options=None, **columns):
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def readings(day, per_slot=1):
    """Return a meter's day as a long CSV file."""
    times = np.datetime64("2030-01-15") + np.arange(48 * per_slot) * np.timedelta64(30 // per_slot, "m")
    rows = zip(times, np.repeat(day / per_slot, per_slot), strict=True)
    return "meter,time,kwh\n" + "".join(f"007,{time},{value}\n" for time, value in rows)


@pytest.fixture(scope="session")
def homes(api):
    api.train("homes", api.upload(X, timestamps=[STAMPS] * len(X), unit="kWh", timezone="Europe/Paris"), word_size=5)
    return SAXO(word_size=5).fit(X)


def test_sax_needs_no_model(api):
    body = {"series": [[0.1, 0.1, 0.2, 0.2, 0.5, 0.5, 0.3, 0.3], [1, 2, None, None, 5, 6, 7, 8]]}
    assert api.post("/v1/sax", json=body | {"word_size": 4, "alphabet_size": 4}).json() == {"words": ["abdc", "a_cd"]}
    assert api.post("/v1/sax", json=body).json()["words"] == SAX().fit(body["series"]).words(body["series"])


def test_stats_show_the_level_that_a_word_hides(api):
    body = {"series": [[1, 3], [100, 300], [None, None]], "ids": ["a", 7, "c"], "word_size": 2, "stats": True}
    assert api.post("/v1/sax", json=body).json() == {
        "ids": ["a", "7", "c"],
        "words": ["bg", "bg", "__"],
        "means": [2, 200, None],
        "deviations": [1, 100, None],
        "totals": [4, 400, None],
    }


def test_a_model_gives_the_words_of_the_python_class_and_names_its_version(api, homes):
    reply = api.post("/v1/models/homes/encode", json={"series": X.tolist()}).json()
    assert reply == {"model": "homes", "version": 1, "out_of_range": [], "words": homes.words(X)}
    levels = api.post("/v1/models/homes/decode", json={"words": reply["words"]}).json()["levels"]
    assert levels == homes.decode(reply["words"]).tolist()


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float64(), 48)])
def test_arrow_goes_both_ways(api, homes, kind):
    body = stream(values=pa.array([[None] * 48, *X.tolist()], kind), id=range(len(X) + 1))
    reply = api.post("/v1/models/homes/encode?stats=true", content=body, headers=BOTH_WAYS)
    table = pa.ipc.open_stream(reply.content).read_all()
    assert table["word"].to_pylist() == ["_____", *homes.words(X)]
    assert table["total"].to_pylist()[:2] == [None, pytest.approx(X[0].sum())]
    assert table.schema.metadata == {b"model": b"homes", b"version": b"1"}


def test_arrow_takes_its_options_from_the_query(api):
    body = stream(pa.ipc.IpcWriteOptions(compression="zstd"), values=[[1, 2, 3, 4]])
    reply = api.post("/v1/sax?word_size=2&alphabet_size=4", content=body, headers={"Content-Type": ARROW})
    assert reply.json() == {"words": ["ad"]}


def test_utc_stamps_and_other_units_come_to_the_models_own(api, homes):
    utc = [f"{stamp - np.timedelta64(1, 'h')}Z" for stamp in np.array(STAMPS, "datetime64[s]")]
    body = {"series": [(X[0] * 1000).tolist()], "timestamps": [utc]}
    assert api.post("/v1/models/homes/encode", json=body | {"unit": "Wh"}).json()["words"] == homes.words(X[:1])
    assert api.post("/v1/models/homes/encode", json=body).json()["out_of_range"] == [0]


@pytest.mark.parametrize(
    "how",
    [
        {"content": readings(X[5])},
        {"content": readings(X[5], per_slot=2), "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": gzip.compress(readings(X[5]).encode())},
        {"files": {"file": ("day.csv", readings(X[5]))}},
    ],
    ids=["plain", "finer", "gzipped", "multipart"],
)
def test_a_file_of_readings_gives_a_word_for_each_day(api, homes, how):
    reply = api.post("/v1/models/homes/encode", **how).json()
    assert (reply["ids"], reply["words"]) == (["007/2030-01-15"], homes.words(X[5:6]))
    assert reply["report"]["value_columns"] == ["kwh"]


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/v1/sax", {"series": []}, "422 There are no series"),
        ("/v1/sax", {"series": [[]]}, "422 Series 0 is empty"),
        ("/v1/sax", {"series": [[1, 2]], "wordsize": 2}, "422 wordsize: No such field"),
        ("/v1/sax?wordsize=2", {"series": [[1, 2]]}, "422 In the query: wordsize: No such field"),
        ("/v1/sax?word_size=2", {"series": [[1, 2]], "word_size": 1}, "422 word_size is in both"),
        ("/v1/sax?dayfirst=true", {"series": [[1] * 8]}, "422 The option dayfirst is for files"),
        ("/v1/sax", {"series": [[1, 2]], "alphabet_size": 1}, "422 alphabet_size: Input should be greater"),
        ("/v1/sax", {"series": [[1, "2"]]}, "422 series[0][1]: Input should be a valid number"),
        ("/v1/sax", {"series": [["x"] * 100] * 5000}, "422 series[0][0]"),
        ("/v1/sax", {"series": [[1, float("inf")]]}, "422 Series 0 holds an infinite value"),
        ("/v1/sax", {"series": [[1]], "timestamps": [["noon"]]}, "422 timestamps.dates[0][0]"),
        ("/v1/sax", {"series": [[1]], "timestamps": [["20240101"]]}, "422 timestamps.numbers[0][0]"),
        ("/v1/sax", {"series": [[1]], "timestamps": [["9999-12-31T23:59"]]}, "422 A timestamp lies outside"),
        ("/v1/sax", {"series": [[1]], "timezone": "Nowhere"}, "422 There is no time zone Nowhere"),
        ("/v1/sax?unit=Wh", {"series": [[1]], "unit": "kWh"}, "422 unit is in both"),
        ("/v1/models/homes/decode", {"words": ["aaaaa", "a"]}, "422 Expected words of 5 letters"),
        ("/v1/models/homes/plot", {"series": [[1e308, -1e308] * 24]}, "422 Values beyond"),
        ("/v1/models/homes/encode", {"series": [[1] * 96]}, "422 Series 0 has 96 readings, but"),
        ("/v1/models/homes/predict", {"series": [[1] * 48]}, "422 homes@1 is of the kind saxo"),
        ("/v1/models/homes@9/encode", {"series": [[1]]}, "404 homes has no version 9"),
        ("/v1/models/nobody/encode", {"series": [[1]]}, "404 There is no model nobody"),
        ("/v1/nothing", {}, "404 Not Found"),
    ],
)
def test_a_bad_request_gets_a_short_problem_that_names_the_cause(api, homes, path, body, expected):
    reply = api.post(path, content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert refusal(reply).startswith(expected)


@pytest.mark.parametrize(
    ("body", "media_type", "expected"),
    [
        (b"", "application/json", "422 The body is empty"),
        (b'{"series": [[1, 2', "application/json", "422 Invalid JSON"),
        (b'{"series": ' + b"[" * 100_000, "application/json", "422 Invalid JSON: recursion limit"),
        (b"not arrow", ARROW, "422 The body is not a sound Arrow stream"),
        (stream(values=[[1.0] * 99])[:-200], ARROW, "422 The body is not a sound Arrow stream"),
        (stream(series=[[1.0]]), ARROW, "422 The table has the columns series"),
        (stream(values=[["a"]]), ARROW, "422 Column `values` must hold lists of numbers"),
        (b"x", "multipart/form-data", "422 A multipart upload holds one file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_body_is_refused(api, body, media_type, expected):
    assert refusal(api.post("/v1/sax", content=body, headers={"Content-Type": media_type})).startswith(expected)


def test_large_requests_at_once_each_get_their_own_words(api, homes):
    def ask(shift):
        series = np.roll(np.tile(X, (100, 1)), shift, axis=0)
        how = {"content": stream(values=list(series)), "headers": {"Content-Type": ARROW}}
        reply = api.post("/v1/models/homes/encode", **(how if shift % 2 else {"json": {"series": series.tolist()}}))
        return reply.json()["words"] == homes.words(series)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(ask, range(12)))


def test_pictures_come_as_svg_and_png(api, homes):
    assert b"<svg" in api.get("/v1/models/homes/plot").content
    assert api.get("/v1/models/homes/positions/4/plot?format=png").content.startswith(b"\x89PNG")
    assert api.post("/v1/models/homes/plot", json={"series": X[:1].tolist()}).headers["content-type"] == "image/svg+xml"
    assert refusal(api.get("/v1/models/homes/positions/5/plot")).startswith("404 There is no position 5")
