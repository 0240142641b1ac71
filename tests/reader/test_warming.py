import subprocess
import sys

# Other tests load kernels too, so only a fresh process shows what `warm_up` leaves out.
SCRIPT = """
import gc, pathlib, sys
import numba.extending, polars as pl
from wordmeter.reader.read import read_series
from wordmeter.reader.warming import warm_up

warm_up()
kernels = [thing for thing in gc.get_objects() if numba.extending.is_jitted(thing)]
before = [len(kernel.signatures) for kernel in kernels]
path = pathlib.Path(sys.argv[1])
long = "meter,time,kwh\\n" + "".join(f"{m},2024-01-01 0{h}:00,1\\n" for h in (2, 0, 1, 1) for m in "ab")
for text, options in [
    (long, {}),
    (long, {"kind": "cumulative", "step": "2h", "period": "7d", "group_column": "meter"}),
    (long, {"kind": "power", "stamp": "end", "period": "all"}),
    ("time,W\\n2024-01-01 00:07,1\\n2024-01-01 00:48,2\\n2024-01-01 03:01,3\\n", {}),
    ("time,W\\n2024-01-01 00:07,1\\n2024-01-01 00:48,2\\n2024-01-01 03:01,3\\n", {"step": "1h"}),
    ("meter,date,00:00,12:00\\na,2024-01-01,1,2\\n", {}),
    ("t,value\\n0,1\\n1,2\\n", {}),
    ("id,v1,v2,class\\na,1,2,x\\n", {"label_column": "class"}),
    ("1\\t0.5\\t0.7\\n2\\t0.1\\tNaN\\n", {}),
    ("@data\\n1,2,3\\n", {}),
    ('{"series": [[1, 2]], "timestamps": [["2024-01-01T00:00", "2024-01-01T01:00"]]}', {}),
]:
    path.write_text(text)
    read_series(path, **options)
pl.read_csv(long.encode(), try_parse_dates=True).cast({"kwh": pl.Float32}).write_parquet(path)
read_series(path)
read_series(pl.DataFrame({"values": [[1, 2], [3]]}))
print([kernel.__name__ for kernel, count in zip(kernels, before) if len(kernel.signatures) > count])
"""


def test_no_layout_needs_a_kernel_that_warming_up_did_not_load(tmp_path):
    run = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path / "file"], capture_output=True, text=True, check=False)
    assert run.stdout.strip() == "[]", run.stderr
