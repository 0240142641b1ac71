import numpy as np

from tests.browser import offline_page
from wordmeter import HCW, SAX, SAXO, Batch
from wordmeter.plots.report import html_report
from wordmeter.synthetic import household_days

DAYS = household_days(6, 4)
MARKUP = "<img src=/x onerror=alert(1)>$\\frac{$ {{ 7 * 7 }} &amp;"


def test_a_report_shows_its_pictures_offline_and_users_text_stays_text():
    labels = [MARKUP if label == "commuter" else label for label in DAYS.labels]
    classifier = HCW(members=["values", "trees"], preset="fast", device="cpu").fit(DAYS, labels)
    words = SAXO(word_size=1).fit(Batch.of(DAYS, unit="</th><b>kWh"))
    accuracy = f"{classifier.state_['metrics']['validation_accuracy']:.1%}"
    with offline_page() as page:
        for model, expected in (
            (classifier, [accuracy, "trees", "preset"]),
            (words, ["(</th><b>kWh)", "00:00 to 24:00"]),
        ):
            page.set_content(html_report(model, MARKUP, {"Data set": MARKUP}))
            assert page.locator("h1").inner_text() == page.locator("dd").first.inner_text() == MARKUP
            assert all(text in page.locator("body").inner_text() for text in expected)
            assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]


def test_a_long_word_makes_a_small_page_that_says_what_it_leaves_out(monkeypatch):
    monkeypatch.setattr("wordmeter.plots.report.MAX_DRAWN_POSITIONS", 1)
    page = html_report(SAX(word_size=1000).fit(np.random.default_rng(0).random((20, 1000))))
    assert len(page) < 500_000
    assert "These are 100 of the 1,000" in page
