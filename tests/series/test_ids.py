import pandas as pd
import pyarrow as pa
import pytest

from wordmeter import Batch
from wordmeter.series.ids import by_meter, named, named_by_meter, without_meter

DAYS = ["a/2030-01-01", "b/2030-01-01", "a/2030-01-02"]


@pytest.mark.parametrize(
    ("tags", "groups"),
    [
        ({"ids": DAYS}, ["a", "b", "a"]),
        ({"ids": ["a", "b", "a"]}, ["a", "b", "a"]),
        ({"ids": DAYS, "groups": ["x", "x", "y"]}, ["x", "x", "y"]),
        ({"ids": ["a/2030-01-01", "a/2030-01-02", "a/2030-01-03"]}, None),
        ({}, None),
    ],
)
def test_the_days_of_several_meters_are_grouped_by_meter(tags, groups):
    found = by_meter(Batch.of([[1], [2], [3]], labels=[0, 0, 1], **tags)).groups
    assert (found if found is None else found.tolist()) == groups


def test_days_are_not_grouped_where_each_class_is_one_meter():
    assert by_meter(Batch.of([[1], [2], [3]], labels=[0, 1, 0], ids=DAYS)).groups is None


def test_a_pandas_index_of_meters_and_dates_gives_the_readers_ids():
    index = pd.MultiIndex.from_arrays([["a", "b", "a"], pd.to_datetime(["2030-01-01", "2030-01-01", "2030-01-02"])])
    assert named(pd.DataFrame([[1], [2], [3]], index)).ids.tolist() == DAYS


DATES = pd.to_datetime(["2030-01-01", "2030-01-01", "2030-01-02"])


@pytest.mark.parametrize(
    ("levels", "ids", "groups"),
    [
        ({"region": [*"nnn"], "meter": [*"aba"], "date": DATES}, DAYS, None),
        ({"area": [*"nnn"], "code": [*"aba"], "date": DATES.to_period("D")}, DAYS, None),
        ({"meter": [*"aba"], "date": DATES[[0, 0, 0]]}, [*DAYS[:2], DAYS[0]], None),
        ({"use": [*"aba"], "home": [7] * 3, "date": DATES}, [f"7/{day}" for day in DAYS], ["7"] * 3),
        ({"day": [0, 1, 2], "code": [*"aba"]}, ["a/0", "b/1", "a/2"], [*"aba"]),
    ],
)
def test_the_meter_is_found_among_the_levels_of_an_index(levels, ids, groups):
    batch = named(pd.DataFrame([[1], [2], [3]], pd.MultiIndex.from_frame(pd.DataFrame(levels))))
    assert batch.ids.tolist() == ids
    assert (batch.groups if batch.groups is None else batch.groups.tolist()) == groups


@pytest.mark.parametrize(("meters", "groups"), [("abab", [*"abab"]), ("aaaa", None), ("aabb", None)])
def test_an_index_groups_the_rows_only_where_a_meter_can_be_held_out(meters, groups):
    frame = pd.DataFrame([[1]] * 4, pd.MultiIndex.from_arrays([[*meters], range(4)]))
    found = by_meter(Batch.of(named_by_meter(frame), labels=[0, 0, 1, 1])).groups
    assert (found if found is None else found.tolist()) == groups


def test_erasing_a_meter_spares_the_days_of_others_in_a_group_of_its_name():
    gone = [("12/2030-01-01", "99"), ("12", "99"), ("x", "12"), (None, "12"), ("12-export/2030-01-01", "12")]
    gone.append(("12/2030-01-01T00:00:00+01:00", None))
    kept = [("7/2030-01-01", "12"), ("12/b/2030-01-01", "99"), ("12/b", None), ("123", "1"), (None, None)]
    table = pa.Table.from_pylist([{"id": id, "group": group} for id, group in gone + kept])
    assert [tuple(row.values()) for row in without_meter(table, "12").to_pylist()] == kept
