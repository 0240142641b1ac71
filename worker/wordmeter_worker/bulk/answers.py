"""A model's answers as a table, with the columns of the API's Arrow replies."""

import json

import numpy as np
import pyarrow as pa

from wordmeter.errors import InputError
from wordmeter.estimator import Model
from wordmeter.hcw import HCW
from wordmeter.series import Batch
from wordmeter.words.columns import word_column
from wordmeter.words.model import WordModel
from wordmeter_worker.bulk.shortcut import Named


def _schema(model: Model) -> pa.Schema:
    """Return the columns that every part has, even an empty one."""
    if isinstance(model, WordModel):
        return pa.schema({"id": pa.string(), "word": pa.string(), "out_of_range": pa.bool_()})
    if not isinstance(model, HCW):
        raise InputError(f"A model of the kind {model.kind} neither makes words nor classifies.")
    classes = model.classes_.tolist()
    columns = {"label": pa.array(classes).type, "probabilities": pa.list_(pa.float64()), "out_of_range": pa.bool_()}
    return pa.schema({"id": pa.string()} | columns, metadata={"classes": json.dumps(classes)})


def answers(model: Model, series: Named) -> pa.Table:
    """Return a row for each series."""
    schema = _schema(model)
    return pa.Table.from_batches([pa.record_batch([ids, *_columns(model, own)], schema) for ids, own in series], schema)


def _columns(model: Model, given: Batch) -> list[pa.Array]:
    batch = model.accept(given)
    if isinstance(model, WordModel):
        columns = [word_column(model.encode(batch))]
    else:
        labels, probabilities = model.answer(batch).values()
        columns = [labels, pa.FixedSizeListArray.from_arrays(probabilities.ravel(), probabilities.shape[1])]
    out_of_range = np.zeros(len(batch), bool)
    out_of_range[model.domain_.out_of_range(batch)] = True
    return [*columns, out_of_range]
