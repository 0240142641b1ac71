import pandas as pd
import pyarrow as pa
import pytest

from wordmeter import Batch
from wordmeter.series.ids import by_meter, named, without_meter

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


def test_erasing_a_meter_spares_the_days_of_others_in_a_group_of_its_name():
    gone = [("12/2030-01-01", "99"), ("12", "99"), ("x", "12"), (None, "12"), ("12-export/2030-01-01", "12")]
    kept = [("7/2030-01-01", "12"), ("12/b/2030-01-01", "99"), ("12/b", None), ("123", "1"), (None, None)]
    table = pa.Table.from_pylist([{"id": id, "group": group} for id, group in gone + kept])
    assert [tuple(row.values()) for row in without_meter(table, "12").to_pylist()] == kept
