from xml.etree import ElementTree

import numpy as np
import pytest

from wordmeter import SAX, SAXO, Batch, Hybrid
from wordmeter.errors import InputError, NotFoundError
from wordmeter.plots import plot_alphabet, plot_model, plot_word, render
from wordmeter.synthetic import household_days

DAYS = household_days(12, 6)


def texts(figure):
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))]


@pytest.fixture(scope="module")
def saxo():
    return SAXO(word_size=4).fit(DAYS)


def test_a_series_is_drawn_with_its_word_clock_times_and_unit(saxo):
    shown = texts(plot_word(saxo, DAYS[3]))
    assert f"{DAYS.ids[3]} is the word {saxo.words(DAYS[3])[0]}" in shown
    assert "12:00" in shown
    assert any("kWh" in text for text in shown)


def test_an_alphabet_shows_each_letter_with_its_share(saxo):
    shown = texts(plot_alphabet(saxo, 1))
    for letter in saxo.describe().positions[1].letters:
        assert {letter.letter, f"{letter.share:.0%}"} <= set(shown)


@pytest.mark.filterwarnings("ignore::wordmeter.errors.NoStructureWarning")
@pytest.mark.parametrize("kind", [SAX, SAXO, Hybrid])
@pytest.mark.parametrize("series", [DAYS, Batch.of(np.zeros((3, 48)))], ids=["days", "flat"])
def test_every_kind_of_model_can_be_drawn(kind, series):
    model = kind().fit(series)
    assert render(plot_model(model), "png").startswith(b"\x89PNG")
    for figure in (plot_alphabet(model, 0), plot_word(model, [[None] * 48])):
        assert ElementTree.fromstring(render(figure, "svg")).tag.endswith("svg")


@pytest.mark.parametrize("id", [r"$\broken{$", "--><script>alert(1)</script>", "\x01"])
def test_an_id_stays_text(saxo, id):
    svg = ElementTree.fromstring(render(plot_word(saxo, Batch.of(DAYS[0], ids=[id])), "svg"))
    assert not [element for element in svg.iter() if element.tag.endswith("script")]


@pytest.mark.filterwarnings("error")
def test_a_letter_that_the_usual_font_lacks_comes_from_another():
    # This is the one Japanese letter in the fonts that come with matplotlib.
    model = SAX(normalize="none").fit(Batch.of(DAYS, unit="の"))
    assert any("(の)" in text for text in texts(plot_alphabet(model, 0)))


@pytest.mark.filterwarnings("error")
def test_an_svg_leaves_its_text_to_the_viewer_s_fonts(saxo):
    svg = ElementTree.fromstring(render(plot_word(saxo, Batch.of(DAYS[0], ids=["東京の家"])), "svg"))
    assert any(text.startswith("東京の家 is the word") for text in svg.itertext())


def test_what_cannot_be_drawn_is_refused(saxo):
    with pytest.raises(InputError, match="one series"):
        plot_word(saxo, DAYS)
    with pytest.raises(NotFoundError, match="0 to 3"):
        plot_alphabet(saxo, 4)
