"""Tables with a header and no dates: a series in each row, or down a column."""

from dataclasses import replace

import numpy as np

from wordmeter.errors import InputError
from wordmeter.kernels import Floats
from wordmeter.reader.cells import listed
from wordmeter.reader.codes import NO_CODE
from wordmeter.reader.numbers import LARGEST
from wordmeter.reader.quantity import table_unit
from wordmeter.reader.scan import Scan
from wordmeter.reader.tags import tag_series, without_empty
from wordmeter.reader.vocabulary import TOTAL, is_just
from wordmeter.series.batch import Batch, offsets_of


def read_bare(scan: Scan) -> Batch:
    """Return the series of a table with no times."""
    report, width = scan.report, len(scan.columns.values)
    rows = scan.take_values().reshape(-1, width)
    broken, numeric = (abs(rows) > LARGEST).any(axis=1), (abs(rows) <= LARGEST).any(axis=1)
    # In a wide table, a row with no number at all is a banner or an empty line.
    for row in np.flatnonzero(broken & (numeric | (width == 1)))[:1]:
        raise scan.unreadable(row)
    report.unit = table_unit(scan)
    if scan.columns.layout == "meters":
        return _by_column(rows[~broken], scan)
    names, codes = scan.coded["id"].take_names() if "id" in scan.coded else (None, np.zeros(len(rows), np.int32))
    if width > 1:
        # Only text has empty lines. In a data frame a row of gaps is a series, and those after it keep their numbers.
        is_series = report.format in ("arrow", "parquet") if names is None else codes != NO_CODE
        origins = np.flatnonzero(numeric | (~broken & is_series))
        if names is not None and len(origins) > 1 and is_just(TOTAL, names[codes[origins[-1]]]):
            origins = origins[:-1]
        bounds = np.arange(len(origins) + 1)
    else:
        origins = np.flatnonzero(codes != NO_CODE)
        origins = origins[np.argsort(codes[origins], kind="stable")]
        bounds = offsets_of(np.unique(codes[origins], return_counts=True)[1])
        if len(bounds) - 1 == len(origins) > 1:
            raise InputError(
                f"No times were found, and every row has another {listed(scan.columns.ids)}. "
                "Write times as 2024-01-31 18:30, or name the columns with `time_column` and `id_column`."
            )
    report.rows_skipped = len(rows) - len(origins)
    batch = Batch(rows[origins].ravel(), bounds * width, unit=report.unit)
    report.missing_readings = int(np.isnan(batch.values).sum())
    if names is not None:
        batch = replace(batch, ids=np.append(names, "")[codes[origins[bounds[:-1]]]])
    return tag_series(batch, scan, origins.astype(np.int32), bounds)


def _by_column(rows: Floats, scan: Scan) -> Batch:
    if scan.columns.label or scan.columns.group:
        raise InputError("`label_column` and `group_column` need a series in each row, or readings with times.")
    report, ids = scan.report, np.array(scan.columns.values, object)
    report.missing_readings = int(np.isnan(rows).sum())
    return without_empty(Batch(rows.T.ravel(), np.arange(len(ids) + 1) * len(rows), ids=ids, unit=report.unit), report)
