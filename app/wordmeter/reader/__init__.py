"""Read meter data as people have it. `read.py` is the way in, and goes through four stages.

1. Open (`formats`): bytes become a `Table`, by `dialect` and `delimited`, by `columnar`, or by `documents`.
   Lines of bare numbers become series at once, in `headless`.
2. Find the columns (`columns`), from their names (`vocabulary`, `slots`) and their first cells (`contents`).
3. Scan (`scan`): one pass turns values into floats (`numbers`), and ids and times into `codes`.
4. Make series. With no times, `bare` does so. With times, `periods` parses them (`dates`, `stamps`), puts the
   `readings` in order, finds their `quantity` and `spacing`, and adds them up in slots (`pooling`).

This module imports nothing, so that `options` and `report` load at once.
"""
