import pytest

from wordmeter import SAX, SAXO, Hybrid
from wordmeter.synthetic import household_days


@pytest.fixture(scope="session")
def days():
    return household_days(30, 12).values.reshape(-1, 48)


@pytest.fixture(
    scope="session", params=[SAXO(word_size=4), Hybrid(word_size=4), SAX(4, 6, "none", "quantile")], ids=repr
)
def model(request, days):
    """A model that no test may change."""
    return request.param.fit(days)
