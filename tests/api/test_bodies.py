import json
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordmeter.api.intake import bodies
from wordmeter.api.intake.lifting import lift_series
from wordmeter.errors import InputError

numbers = st.floats() | st.integers(-(2**70), 2**70) | st.none()
oddities = st.sampled_from([True, "1", [], [1], [[2]], {}, {"a": [1]}])
rows = st.lists(st.lists(numbers, min_size=1, max_size=4), max_size=3)
odd_rows = st.lists(st.lists(st.integers(0, 9) | oddities, max_size=3) | oddities | st.none(), max_size=3)
extras = {"ids": st.lists(st.sampled_from(["[", 'a"]', "é", 5]), max_size=3), "word_size": st.integers(0, 2) | oddities}


def outcome(raw, lifted_bytes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "LIFTED_BYTES", lifted_bytes)
        try:
            body, batch = bodies.parse_json(raw, bodies.SaxBody, None)
        except InputError as error:
            return sorted(str(error))
        return body.word_size, vars(batch)


@settings(max_examples=400)
@given(st.fixed_dictionaries({"series": rows | odd_rows | oddities}, optional=extras), st.sampled_from([None, 1]))
def test_the_fast_path_reads_and_refuses_exactly_as_pydantic_does(body, indent):
    raw = json.dumps(body, indent=indent).encode()
    np.testing.assert_equal(outcome(raw, lifted_bytes=0), outcome(raw, lifted_bytes=10**9))


PIECES = [
    "[",
    "]",
    ",",
    "1",
    "0",
    ".",
    "null",
    "nul",
    " ",
    "\n",
    "\x0b",
    "-",
    "+",
    "e",
    "}",
    '"',
    "[3,null]",
    "],[",
    "1" * 14,
]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=6))
def test_the_fast_path_takes_no_broken_json(pieces):
    raw = f'{{"series": [[{"".join(pieces)}]]}}'.encode()
    fast, slow = outcome(raw, lifted_bytes=0), outcome(raw, lifted_bytes=10**9)
    # A refusal is a list, and a place in broken JSON may be given in the body without its series.
    np.testing.assert_equal(*(True if isinstance(own, list) else own for own in (fast, slow)))


def test_ordinary_bodies_take_the_fast_path_even_with_gaps():
    rest, values, offsets = lift_series(b'{"ids": ["a[0]", "b"], "series": [[1, 2.5], [null]], "stats": true}')
    assert json.loads(rest) == {"ids": ["a[0]", "b"], "stats": True, "series": []}
    np.testing.assert_equal((values, offsets), ([1, 2.5, np.nan], [0, 2, 3]))


def test_decimals_of_any_length_are_read_to_the_last_bit():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=20_000) * 10.0 ** rng.integers(-3, 15, 20_000)
    texts = [f"{number:.{places}f}" for number, places in zip(numbers, rng.integers(0, 18, 20_000), strict=True)]
    texts += [*map(repr, numbers.tolist()), *(f"{number:.17E}" for number in numbers**3), "9007199254740993", "1e99"]
    # These lie just beside the middle of two floats.
    texts += [f"{Decimal(number) + Decimal(np.spacing(number)) / 2:.17e}" for number in numbers]
    lifted = lift_series(f'{{"series": [[{",".join(texts)}]]}}'.encode())
    assert lifted.values.tolist() == list(map(float, texts))
