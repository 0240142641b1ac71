import itertools

import pytest

from wordmeter.reader.options import ReadOptions
from wordmeter.reader.read import read_file


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text, bytes or a list of lines from a file with no telling name."""
    folder, numbers = tmp_path_factory.mktemp("uploads"), itertools.count()

    def read_(content, max_bytes=1 << 30, **options):
        if isinstance(content, list):
            content = "\n".join(content) + "\n"
        path = folder / f"[{next(numbers)}]*"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            return read_file(path, ReadOptions(**options), max_bytes=max_bytes)
        finally:
            path.unlink()

    return read_
