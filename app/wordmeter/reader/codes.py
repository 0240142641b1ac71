"""A number for each distinct cell of a column, so that a meter's name or a time is parsed and kept only once."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import kernel
from wordmeter.reader.cells import as_text, tidy

Codes = NDArray[np.int32]
NO_CODE = -1


class Coder:
    """Codes a column, a chunk at a time."""

    def __init__(self) -> None:
        self._texts = pl.Series(dtype=pl.String)
        # Polars forgets the categories once no series uses them.
        self._anchor = pl.Series([], dtype=pl.Categorical(pl.Categories.random()))
        # A bytearray grows in place, where joining the chunks would need their memory twice over.
        self._codes = bytearray()

    def add(self, cells: pl.Series) -> None:
        """Code the column's next cells."""
        self._codes += self._code(cells).data

    def take(self) -> Codes:
        """Hand over each row's code, so that their memory is freed as soon as the caller is done."""
        codes, self._codes = self._codes, bytearray()
        return np.frombuffer(codes, np.int32)

    def take_names(self) -> tuple[NDArray[np.object_], Codes]:
        """Hand over the distinct tidied cells in order, and each row's place among them, or else `NO_CODE`."""
        texts, codes = self.texts(), self.take()
        # Names whose letters are lost would be merged with others.
        for name in texts.filter(texts.str.contains("\ufffd", literal=True)).head(1):
            raise InputError(f"The name {name!r:.60} is not in UTF-8. Save the file as UTF-8.")
        places = (texts.rank("dense").cast(pl.Int32) - 1).fill_null(NO_CODE).to_numpy(writable=True)
        # The entry past the last name takes the empty cells.
        names = np.empty(places.max(initial=NO_CODE) + 2, object)
        names[places] = texts.to_numpy()
        _recode(codes, places)
        return names[:-1], codes

    def texts(self) -> pl.Series:
        """Return the cell of each code, tidied."""
        return tidy(self._texts.rechunk())

    def _code(self, cells: pl.Series) -> Codes:
        if cells.dtype != pl.String:
            distinct = cells.unique()
            which = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()
            return self._code(as_text(distinct)).take(which)
        # In a sorted column, one look-up serves a whole run.
        top = cells.slice(0, 100)
        if top.rle().len() < len(top) / 4:
            runs = cells.rle().struct
            return np.repeat(self._look_up(runs.field("value")), runs.field("len").to_numpy())
        return self._look_up(cells)

    def _look_up(self, cells: pl.Series) -> Codes:
        cells = cells.fill_null("")
        codes = cells.cast(self._anchor.dtype).to_physical().to_numpy().view(np.int32)
        # Polars hands out its categories one Python string at a time, so the new ones are kept as they come.
        if codes.max(initial=-1) >= len(self._texts):
            new = np.flatnonzero(codes >= len(self._texts))
            self._texts.append(cells.gather(new[np.unique(codes[new], return_index=True)[1]]))
        return codes


@kernel
def _recode(codes: Codes, new_codes: Codes) -> None:
    for at in range(len(codes)):
        codes[at] = new_codes[codes[at]]
