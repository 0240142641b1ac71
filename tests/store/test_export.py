import numpy as np
import pytest
from safetensors.numpy import save
from sklearn.exceptions import NotFittedError

from tests.servers import refusal
from wordmeter import SAX, SAXO, Batch, Hybrid, load_model, save_model
from wordmeter.errors import DamagedError
from wordmeter.model_file import dump_model
from wordmeter.store.proof import try_out
from wordmeter.synthetic import household_days

DAYS = household_days(6, 4)


@pytest.fixture(scope="module")
def content():
    return dump_model(SAX().fit(DAYS))


def test_a_saved_model_loads_from_its_path_and_a_failed_save_keeps_it(tmp_path):
    save_model(model := SAXO().fit(DAYS), file := tmp_path / "model.safetensors")
    with pytest.raises(NotFittedError):
        save_model(SAXO(), file)
    assert load_model(str(file)).words(DAYS) == model.words(DAYS)
    assert list(tmp_path.iterdir()) == [file]


def test_any_changed_or_lost_byte_is_noticed(content):
    for at in [*range(120), *range(120, len(content), 37), len(content) - 1]:
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]:
            with pytest.raises(DamagedError, match="damaged or cut short" if at > 120 else "model file"):
                load_model(damaged)


@pytest.mark.parametrize("foreign", [b"", b"id,word\n", save({"weights": np.ones(3)})])
def test_a_foreign_file_is_named_as_such(foreign):
    with pytest.raises(DamagedError, match="not a wordmeter model file"):
        load_model(foreign)


@pytest.mark.filterwarnings("ignore::wordmeter.errors.NoStructureWarning")
@pytest.mark.parametrize("kind", [SAX, SAXO, Hybrid])
def test_sound_models_pass_their_trial_whatever_their_clock(kind):
    rng = np.random.default_rng(0)
    rows = [rng.random(length) + length for length in rng.integers(20, 40, 12)]
    times = [rng.integers(1, 2000, len(row)).cumsum() for row in rows]
    for stamps in None, times, [own.astype("datetime64[s]") for own in times]:
        try_out(kind().fit(Batch.of(rows, timestamps=stamps)))
    try_out(kind().fit(DAYS))


@pytest.mark.parametrize("api", ["embedded"], indirect=True)
def test_only_a_whole_and_usable_model_becomes_a_version(api, name, content):
    broken = SAX().fit(DAYS)
    broken.state_["timeline"]["start"] = "midnight"
    for given, answer in [
        (content[:-1], "422 The model file is damaged or cut short"),
        (b"", "422 This is not a wordmeter model file"),
        (dump_model(broken), "422 The model in this file fails when it is used"),
    ]:
        assert refusal(api.post(f"/v1/models/{name}/import", content=given)).startswith(answer)
    assert "alias: No such field" in refusal(api.post(f"/v1/models/{name}/import?alias=stable", content=content))
    assert api.get(f"/v1/models/{name}/versions").status_code == 404
