import pytest

from wordmeter.output.text import rounded


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ((13_912.4,), "13,900"),
        ((0.054_74,), "0.0547"),
        ((100.0,), "100"),
        ((-4.17e-5, 0.0547), "0"),
        ((0.3221, 12.5), "0.3"),
        ((0.0,), "0"),
        ((2e-9,), "2e-09"),
        ((float("nan"),), "nan"),
    ],
)
def test_a_number_keeps_three_digits_of_itself_or_of_a_larger_neighbour(numbers, shown):
    assert rounded(*numbers) == shown
