import numpy as np
import pytest
import torch
from hmmlearn.hmm import GaussianHMM
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge

from wordmeter.hcw import autoencoder, ridge
from wordmeter.hcw.autoencoder import NARROW, WIDE, Autoencoders, Regularisers, learn_autoencoders, sliced_wasserstein
from wordmeter.hcw.forest import ForestScorer, learn_forest, pack
from wordmeter.hcw.hmm import Hmms, channels, fit_hmm, learn_hmms, log_likelihoods
from wordmeter.hcw.layers import Layers, layer
from wordmeter.hcw.lesson import Lesson
from wordmeter.hcw.members import AutoencoderScorer
from wordmeter.kernels import frozen

PLAIN = Regularisers("wasserstein", 0.0, 0.0)


def lesson_of(labels):
    return Lesson(labels, np.arange(len(labels)), np.ones(len(labels), bool))


def blobs(count, width, separation=1.0):
    rng, labels = np.random.default_rng(0), np.arange(count) % 3
    table = rng.normal(size=(count, width)) + separation * rng.normal(size=(3, width))[labels]
    return (table - table.mean(axis=0)).astype(np.float32), labels


def scores_of(models, sequences):
    return log_likelihoods(sequences, Hmms(*(frozen(part, np.float64) for part in zip(*models, strict=True))))


def test_the_hmm_kernel_scores_as_hmmlearn_does():
    rng = np.random.default_rng(0)
    models = [fit_hmm(channels(rng.normal(size=(6, 30)).cumsum(axis=1) * scale)) for scale in (0.1, 1)]
    sequences = channels(rng.normal(size=(5, 400)) * np.array([[0], [0.1], [1], [5], [1000]]))
    for (starts, transitions, means, variances), ours in zip(models, scores_of(models, sequences).T, strict=True):
        theirs = GaussianHMM(len(starts))
        theirs.startprob_, theirs.transmat_, theirs.means_, theirs.covars_ = starts, transitions, means.T, variances.T
        np.testing.assert_allclose(ours, [theirs.score(own) for own in sequences], rtol=1e-10)


@pytest.mark.parametrize(
    "series",
    [[[0, 0.1] * 10 + [9]], [[0] * 24 + list(range(24))] * 5, [[3.0] * 20] * 5, [[1, 5, 2, 4]], [[1.0]]],
    ids=["a last state that is never left", "zeros then a ramp", "constant series", "one example", "one reading"],
)
def test_awkward_classes_get_finite_scores_and_no_warnings(series, caplog):
    sequences = channels(np.array(series, float))
    assert np.isfinite(scores_of([fit_hmm(sequences)], np.vstack([sequences, 50 - sequences]))).all()
    assert not caplog.records


@pytest.mark.parametrize("spike", [0, 1000], ids=["plain", "underflowing"])
def test_scaled_probabilities_fit_the_model_that_logarithms_do(spike):
    sequences = channels(np.random.default_rng(0).normal(size=(1, 12_000)) + spike * (np.arange(12_000) == 500))
    for ours, exact in zip(fit_hmm(sequences), fit_hmm(sequences, "log"), strict=True):
        np.testing.assert_allclose(ours, exact, atol=1e-8)


def test_transport_from_0_and_1_to_10_and_11_costs_the_square_100():
    ours, theirs = torch.tensor([[[0.0], [1]]]), torch.tensor([[[11.0], [10]]])
    assert sliced_wasserstein(ours, theirs, torch.ones(1, 1)).item() == pytest.approx(100)


def test_the_sliced_distance_pairs_sorted_projections_and_has_their_gradient():
    generator = torch.Generator().manual_seed(0)
    codes, prior = torch.randn(2, 3, 20, 5, generator=generator)
    directions = torch.randn(5, 4, generator=generator)
    codes.requires_grad_()
    ours = sliced_wasserstein(codes, prior, directions)
    naive = ((codes @ directions).sort(dim=1).values - (prior @ directions).sort(dim=1).values).square().mean()
    torch.testing.assert_close(ours, naive)
    torch.testing.assert_close(torch.autograd.grad(ours, codes), torch.autograd.grad(naive, codes))


def test_the_head_has_the_sizes_of_table_3():
    head = Autoencoders(1, 10, 5, torch.Generator()).head
    assert [weights.numel() + biases.numel() for weights, biases in head] == [5200, 1620, 105]


def test_the_exported_network_scores_as_torch_does(device):
    networks, (inputs, _) = Autoencoders(2, 10, 3, torch.Generator(device).manual_seed(0)), blobs(7, 10)
    for _, biases in networks.layers:
        biases.data = networks.normal(*biases.shape)
    logits = networks.logits(torch.tensor(inputs, device=device).expand(2, -1, -1)).detach().cpu()
    np.testing.assert_allclose(Layers(networks.export(1))(inputs), logits[1], atol=1e-4)


def test_each_regulariser_trains_its_own_accurate_network():
    features, labels = blobs(60, 30)
    seen = set()
    for choice in ({}, {"latent_penalty": "kl"}, {"dropout": 0.3}, {"l2": 0.01}):
        state, held_out = learn_autoencoders(
            torch.tensor(features), lesson_of(labels), PLAIN._replace(**choice), NARROW, 0
        )
        assert (held_out.argmax(axis=1) == labels).mean() > 0.95
        assert (AutoencoderScorer(state)(features).argmax(axis=1) == labels).all()
        assert len(state["curves"]["validation_loss"]) == autoencoder.CURVE_POINTS
        seen.add(held_out.tobytes())
    assert len(seen) == 4


def test_only_a_large_set_on_a_gpu_takes_wide_steps_and_they_learn(device):
    paces = [autoencoder.pace_for(count, on_gpu) for count in (5000, 50_000) for on_gpu in (False, True)]
    assert paces == [NARROW, NARROW, NARROW, WIDE]
    features, labels = blobs(600, 30)
    pace = WIDE._replace(max_steps=autoencoder.CURVE_POINTS)
    held_out = learn_autoencoders(torch.tensor(features, device=device), lesson_of(labels), PLAIN, pace, 0).held_out
    assert (held_out.argmax(axis=1) == labels).mean() > 0.95


@pytest.mark.parametrize("shape", [(40, 100), (100, 20)], ids=["dual", "primal"])
def test_the_ridge_and_its_held_out_scores_match_scikit_learn(shape, device, monkeypatch):
    monkeypatch.setattr(ridge, "LARGE", 50)
    features, labels = blobs(*shape)
    lesson, targets = Lesson(labels, np.arange(len(labels)) // 2, np.arange(len(labels)) != 5), np.eye(3)[labels]
    state, held_out = ridge.learn_ridge(torch.tensor(features, device=device), lesson)
    theirs = Ridge(state["penalty"] * shape[1])
    expected = theirs.fit(features[lesson.kept], targets[lesson.kept]).predict(features)
    np.testing.assert_allclose(Layers([state["layer"]])(features), expected, atol=0.01)
    for taught, held in lesson.splits(ridge.FEW_FOLDS if len(labels) > 50 else ridge.MANY_FOLDS):
        expected = theirs.fit(features[taught], targets[taught]).predict(features[held])
        np.testing.assert_allclose(held_out[held], expected, atol=0.01)


def test_the_pretend_gpu_breaks_where_a_real_one_would(pretend_gpu):
    ones = torch.ones(3, device="cuda").exp()
    for mistake in (
        ones.numpy,
        lambda: np.asarray(ones),
        lambda: torch.cat([ones, torch.ones(3)]),
        lambda: torch.rand(3, device="cuda", generator=torch.Generator()),
        lambda: torch.rand(3, generator=torch.Generator("cuda")),
    ):
        with pytest.raises((TypeError, RuntimeError), match=r"GPU|two devices"):
            mistake()
    assert ones[ones > 0].cpu().numpy().shape == (3,) and pretend_gpu.waits == 2


@pytest.mark.parametrize("penalty", ["wasserstein", "kl"])
def test_no_step_of_the_autoencoder_waits_for_the_gpu(penalty, pretend_gpu):
    (features, labels), waits = blobs(30, 10), []
    for steps in (20, 40):
        pretend_gpu.waits, pace = 0, NARROW._replace(max_steps=steps)
        on_gpu = torch.tensor(features, device="cuda")
        learn_autoencoders(on_gpu, lesson_of(labels), Regularisers(penalty, 0.2, 0.01), pace, 0)
        waits.append(pretend_gpu.waits)
    assert waits[0] == waits[1] > 0


def test_the_ridge_learns_from_pruned_series_only_where_a_fold_would_leave_none():
    features, labels = blobs(60, 5)
    first = np.arange(60) < 40
    state, held_out = ridge.learn_ridge(torch.from_numpy(features), Lesson(labels, 1 - first, first))
    for taught in (first, ~first):
        theirs = Ridge(state["penalty"] * 5).fit(features[taught], np.eye(3)[labels[taught]])
        np.testing.assert_allclose(held_out[~taught], theirs.predict(features[~taught]), atol=1e-4)


def test_the_forest_votes_as_scikit_learn_does():
    features, labels = blobs(300, 8, 0.3)
    features += np.float32(1e5)
    theirs = ExtraTreesClassifier(20, random_state=0).fit(features[:200], labels[:200])
    np.testing.assert_allclose(ForestScorer(pack(theirs.estimators_))(features), theirs.predict_proba(features))


def test_layers_compute_what_numpy_does():
    rng = np.random.default_rng(0)
    inputs, first, second = (rng.normal(size=shape).astype(np.float32) for shape in [(3, 5001), (7, 5001), (2, 7)])
    ours = Layers([layer(first, np.ones(7)), layer(second, [-1, 2])])(inputs)
    np.testing.assert_allclose(ours, np.maximum(inputs @ first.T + 1, 0) @ second.T + [-1, 2], rtol=1e-4)


@pytest.mark.parametrize(
    "learn",
    [
        lambda table, lesson: learn_hmms(table.astype(float), lesson, np.random.default_rng(0)),
        lambda table, lesson: learn_forest(table, lesson, 50, np.random.default_rng(0)),
        lambda table, lesson: ridge.learn_ridge(torch.from_numpy(table), lesson),
        lambda table, lesson: learn_autoencoders(torch.from_numpy(table), lesson, PLAIN, NARROW, 0),
    ],
    ids=["hmm", "trees", "ridge", "cvaewd"],
)
def test_held_out_scores_know_nothing_of_their_own_group(learn):
    noise, labels = blobs(45, 60, 0)
    lesson = Lesson(labels.repeat(2), np.arange(45).repeat(2), np.ones(90, bool))
    assert (learn(noise.repeat(2, axis=0), lesson).held_out.argmax(axis=1) == lesson.labels).mean() < 0.55
