"""Tell a file's format from its content, and open it."""

import re
from dataclasses import replace
from itertools import islice

from wordmeter.errors import InputError
from wordmeter.reader.cells import listed
from wordmeter.reader.columnar import ARROW_FILE, ARROW_STREAM, PARQUET, open_columnar
from wordmeter.reader.dates import UNIX_TIME
from wordmeter.reader.delimited import delimited_table
from wordmeter.reader.dialect import HEAD_LINES, Dialect, counts_up, sniff
from wordmeter.reader.documents import is_json, open_json
from wordmeter.reader.headless import NO_LABEL, TS_DATA, read_headless, read_ts
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.report import Report
from wordmeter.reader.source import Source
from wordmeter.reader.table import MAX_LONG_WIDTH, Table
from wordmeter.reader.vocabulary import COUNTER, TIME, says
from wordmeter.series.batch import Batch

UNSUPPORTED = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet or a zip archive. Save it as CSV, or unpack it",
    rb"\s*<[?!a-zA-Z]": "XML or HTML. Export the readings as CSV",
    rb'\s*"?100"?,"?NEM1[23]': "NEM12 or NEM13, which is not a table. Convert it to CSV with a row for each reading",
    rb"(?s).{0,3}\x00": "not UTF-8 text, Parquet or Arrow. Save it as CSV in UTF-8",
}
WRAPPING = re.compile(rb"(?:\s*+(?:```\w*+|(?://|#).*+|/\*(?s:.*?)\*/))++")


def open_source(source: Source, options: ReadOptions, report: Report) -> Table | Batch:
    """Return a file's table, or its series if they come whole."""
    if not source.head.strip():
        raise InputError("The file is empty.")
    if source.head.startswith((PARQUET, ARROW_FILE, ARROW_STREAM)):
        report.format = "parquet" if source.head.startswith(PARQUET) else "arrow"
        return open_columnar(source, options)
    for start, advice in UNSUPPORTED.items():
        if re.match(start, source.head):
            raise InputError(f"The file is {advice}.")
    if (wrapping := WRAPPING.match(source.head)) and is_json(source.head[wrapping.end() :]):
        raise InputError("The file is JSON inside a code fence or below a comment. Send the JSON alone.")
    if is_json(source.head):
        return open_json(source, options, report)
    if source.head.lstrip()[:1] in b"#@%" and TS_DATA.search(source.head):
        return read_ts(source, options, report)
    return _open_text(source, options, report)


def _open_text(source: Source, options: ReadOptions, report: Report) -> Table | Batch:
    lines = (line for run in islice(source.runs_of_lines(), 2) for line in run.split(b"\n", HEAD_LINES)[:-1])
    dialect = sniff([line.decode(errors="replace") for line in islice(lines, HEAD_LINES)])
    report.separator, header = dialect.separator, dialect.header or []
    if counts_up(header):
        if options.label_column == NO_LABEL:
            from_header = replace(dialect, header=None, first_line=dialect.header_line or 0)
            return read_headless(source, from_header, options, report)
        report.notes.append(f"The line 0, 1, ... is read as a header. `label_column={NO_LABEL}` overrides that.")
    elif header[1:] and header[0] and not says((TIME, COUNTER), header[0]) and counts_up(dialect.rows[0]):
        report.notes.append("The line 0, 1, ... is read as readings. Remove it if it is a second header.")
    if dialect.header_line is not None:
        report.header_row = dialect.header_line + 1
    elif dialect.preamble:
        report.notes.append(f"The text above the readings is left out: {listed(dialect.preamble)}.")
    if len(header) > 1 or _has_columns(dialect, options):
        return delimited_table(source, dialect)
    return read_headless(source, dialect, options, report)


def _has_columns(dialect: Dialect, options: ReadOptions) -> bool:
    """Return whether a file whose header does not show it is a table, and not just series or a lone column."""
    tags = [*options.id_column, *filter(None, [options.label_column])]
    if options.time_column or options.value_column or options.keep or options.group_column:
        return True
    row = max(dialect.rows, key=len)
    timed = len(row) <= MAX_LONG_WIDTH and any(UNIX_TIME.fullmatch(cell) for cell in row[:-1])
    return dialect.dated or timed or tags not in ([], ["1"], [NO_LABEL])
