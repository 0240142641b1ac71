import subprocess
import sys

from wordmeter import HCW, SAX, SAXO, Hybrid
from wordmeter.model_file import dump_model
from wordmeter.synthetic import household_days

SCRIPT = """
import gc, sys
import numpy as np
import pyarrow as pa
from wordmeter import read_series
from wordmeter.api.app import create_app
from wordmeter.series import Batch
from wordmeter.series.moments import levels
from wordmeter.model_file import load_model

def compiled():
    return {(own.__name__, len(own.overloads)) for own in gc.get_objects() if type(own).__name__ == "CPUDispatcher"}

create_app()
assert not {"torch", "matplotlib"} & set(sys.modules)
before = compiled()
day = np.random.default_rng(0).random((5000, 96))
stamps = np.datetime64("2030-01-01") + np.arange(96) * np.timedelta64(15, "m")
batches = [day[:, :48], day[:1, ::2].astype(np.float32), Batch.of(day[:2], timestamps=[stamps] * 2, unit="Wh")]
read_series(pa.table({"time": stamps.astype("datetime64[us]"), "kwh": day[0]}))
for path in sys.argv[1:]:
    model = load_model(open(path, "rb").read())
    for batch in map(model.accept, batches[:2] if model.domain_.step is None else batches):
        levels(batch), model.domain_.out_of_range(batch)
        model.predict(batch) if hasattr(model, "predict") else model.transform(batch)
assert compiled() == before, compiled() - before
"""


def test_no_request_waits_for_a_kernel(new_site, tmp_path):
    models = [SAX(), SAX(normalize="dataset"), SAXO(), SAXO(normalize="series"), Hybrid(), HCW()]
    for number, model in enumerate(models):
        (tmp_path / str(number)).write_bytes(dump_model(model.fit(household_days(9, 4))))
    with new_site() as site:
        command = [sys.executable, "-c", SCRIPT, *tmp_path.iterdir()]
        result = subprocess.run(command, env=site.environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
