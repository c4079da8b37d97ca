import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from pathal.core.errors import PathalError
from pathal.core.round_settings import RoundSettings
from pathal_worker.learning.bags import FeatureBags
from pathal_worker.learning.model import load_model
from pathal_worker.learning.objectives import Ordinal


def test_grades_become_cumulative_targets():
    assert Ordinal(5).encode(torch.tensor([2, 0])).tolist() == [[1, 1, 0, 0, 0], [0] * 5]


@given(st.lists(st.floats(-100, 100), min_size=1, max_size=8))
def test_any_cumulative_outputs_give_a_distribution_whose_mean_is_their_sum(outputs):
    logits = torch.tensor([outputs])
    distribution = Ordinal(len(outputs)).probabilities(logits)[0].numpy()
    assert distribution.min() >= 0
    assert distribution.sum() == pytest.approx(1)
    mean = distribution @ np.arange(len(distribution))
    assert mean == pytest.approx(float(logits.sigmoid().sum()), abs=1e-5)


@pytest.mark.parametrize("labelled", [50, 400])
def test_the_head_keeps_up_with_logistic_regression_whatever_the_scales(make_cohort, labelled):
    cohort = make_cohort(slides=2000, labelled=labelled, signal=0.35)
    features = scale(np.concatenate(cohort.features))
    cohort.features = list(features[:, None] * np.logspace(-3, 3, 24) + 5)
    ours = (cohort.run(strategy="random").predictions.label == cohort.truth)[labelled:].mean()

    def peer(inverse_penalty):
        model = LogisticRegression(C=inverse_penalty)
        model.fit(features[:labelled], cohort.truth[:labelled])
        return model.score(features[labelled:], cohort.truth[labelled:])

    assert ours > peer(1) - 0.01
    # Among round clouds the nearest mean is the best rule, so here any stronger penalty gains,
    # by 0.03 at 50 labels. The head's one penalty must also serve features that are correlated.
    assert ours > peer(0.1) - (0.04 if labelled == 50 else 0.02)


@pytest.mark.parametrize("patches", [36, 150])
def test_attention_finds_a_single_patch_of_cancer(make_cohort, patches):
    cohort, rng = make_cohort(slides=400, labelled=200, classes=2), np.random.default_rng(1)
    features = rng.normal(size=(400, patches, 24))
    features[cohort.truth == 1, 7, :6] += 3
    cohort.features = list(features)
    predictions = cohort.run(strategy="random").predictions
    assert (predictions.label == cohort.truth)[200:].mean() > 0.95
    assert np.mean([weights.argmax() == 7 for weights in predictions.attention[201::2]]) > 0.95


@pytest.mark.parametrize(("strategy", "patches"), [("margin", 5), ("auto", 5), ("auto", 1)])
def test_a_saved_model_answers_alike_in_any_company(make_cohort, tmp_path, strategy, patches):
    cohort = make_cohort(slides=40, labelled=12, ordered=True, patches=patches)
    cohort.features[3] = cohort.features[3][:1]
    cohort.features[20] = np.random.default_rng(0).normal(size=(2000, 24))
    result = cohort.run(strategy=strategy, seed=4)
    result.model.save(tmp_path / "model.safetensors", {"round": "2"})

    model = load_model(tmp_path / "model.safetensors")
    assert model.settings == RoundSettings(strategy=strategy, seed=4)
    assert (model.scheme, model.metadata) == (cohort.scheme, {"round": "2"})
    for rows in ([3], [20, 3, 9], list(range(40))):
        again = model.predict(FeatureBags.from_arrays([cohort.features[row] for row in rows]))
        assert again.probabilities == pytest.approx(
            result.predictions.probabilities[rows], abs=1e-3
        )
        for row, weights in zip(rows, again.attention, strict=True):
            assert len(weights) == len(cohort.features[row])
            assert weights.sum() == pytest.approx(1, abs=1e-5)  # 2,000 terms in float32.

    with pytest.raises(PathalError, match="takes 24 features a patch"):
        model.predict(FeatureBags.from_arrays([np.ones((1, 30))]))


def test_a_file_that_is_no_model_is_refused(tmp_path):
    save_file({"weight": torch.ones(1)}, tmp_path / "other")
    (tmp_path / "text").write_text("not tensors")
    for name in ("other", "text", "missing"):
        with pytest.raises(PathalError, match=f"{name} .* model"):
            load_model(tmp_path / name)


@pytest.mark.parametrize("bag", [np.ones((0, 24)), np.ones((2, 25)), np.full((1, 24), np.nan)])
def test_unusable_features_are_refused_by_slide(make_cohort, bag):
    cohort = make_cohort()
    cohort.features[9] = bag
    with pytest.raises(PathalError, match="Slide 10 of 200"):
        cohort.run()


def test_a_folder_that_cannot_be_written_to_is_named(tmp_path):
    bags = FeatureBags(2, lambda row: np.eye(2)[[row]], scratch=tmp_path / "gone")
    with pytest.raises(PathalError, match=r"temporary file in .*gone"):
        bags.fitted(np.arange(2))
