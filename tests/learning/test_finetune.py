import csv

import numpy as np
import pytest
import torch
from PIL import Image
from pydantic import ValidationError

from pathal.core.errors import PathalError
from pathal.core.labels import LabelScheme
from pathal.core.metrics import accuracy, confusion_matrix
from pathal.core.round_settings import RECIPES, Decision, Recipe, RoundSettings, Standing
from pathal_worker.encoding.store import FeatureStore, make_key
from pathal_worker.learning.backbone import Backbone, augmented
from pathal_worker.learning.model import load_model
from pathal_worker.learning.round import run_round
from pathal_worker.learning.slide_bags import EncodedSlide, open_bags
from pathal_worker.learning.state import CohortState

TINY = Recipe(
    network="test_resnet",
    pretrained=False,
    patch_size_px=32,
    learning_rate=0.003,
    batch_patches=12,
    epochs=12,
)


class Slides:
    """Pictures of two patches, pink or blue by their class. Half have a label."""

    def __init__(self, folder):
        self.truth, self.store, self.slides = np.arange(24) % 2, FeatureStore(folder / "store"), []
        rng = np.random.default_rng(0)
        for row, label in enumerate(self.truth):
            pixels = rng.normal([(200, 120, 160), (120, 120, 200)][label], 15, size=(32, 64, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(path := folder / f"{row}.png")
            patches = [(0, 0, 32), (32, 0, 32)][: 1 + (row % 3 > 0)]
            self.store.write(make_key(row), rng.normal(size=(len(patches), 8)).astype(np.float16))
            self.slides.append(EncodedSlide(path, make_key(row), patches))

    def run(self, recipe=TINY, labelled=12, seed=0, **options):
        settings = RoundSettings(engine="finetune", recipe=recipe, seed=seed)
        known = np.arange(24) < labelled
        standing = np.where(known, Standing.LABELLED, Standing.UNLABELLED)
        state = CohortState(standing, np.where(known, self.truth, -1), np.arange(24))
        bags = open_bags(self.slides, self.store, settings)
        return run_round(bags, state, LabelScheme.from_text("pink,blue"), settings, **options)


@pytest.fixture
def slides(tmp_path):
    return Slides(tmp_path)


def stop_at(stage_name, share_reached):
    def progress(stage, share):
        if stage == stage_name and share >= share_reached:
            raise InterruptedError

    return progress


def test_it_learns_from_pixels_and_its_model_can_be_saved(slides, tmp_path):
    result = slides.run()
    assert list(result.predictions.label) == list(slides.truth)
    assert Decision.INFORMATIVE in result.decisions.values()
    result.model.save(tmp_path / "model", {})
    model = load_model(tmp_path / "model")
    again = model.predict(open_bags(slides.slides[5:8], slides.store, model.settings))
    assert again.probabilities == pytest.approx(result.predictions.probabilities[5:8], abs=1e-4)


def test_an_interrupted_round_resumes_to_the_very_same_result(slides, tmp_path):
    checkpoint, stages = tmp_path / "checkpoint", []
    for stop in (stop_at("Training", 0.36), stop_at("Running O2U", 0.67)):
        with pytest.raises(InterruptedError):
            slides.run(checkpoint=checkpoint, progress=stop)
    resumed = slides.run(checkpoint=checkpoint, progress=lambda *report: stages.append(report))
    whole = slides.run()

    assert "Training" not in dict(stages)
    assert min(share for stage, share in stages if stage == "Running O2U") > 0.6
    assert list(resumed.decisions.items()) == list(whole.decisions.items())
    assert np.array_equal(resumed.predictions.probabilities, whole.predictions.probabilities)
    assert np.array_equal(resumed.evidence.entropy_trace, whole.evidence.entropy_trace)


def test_a_checkpoint_of_other_labels_or_a_damaged_one_is_not_used(slides, tmp_path):
    checkpoint = tmp_path / "checkpoint"
    checkpoint.write_bytes(b"cut short")
    with pytest.raises(InterruptedError):
        slides.run(checkpoint=checkpoint, progress=stop_at("Running O2U", 0))
    with pytest.raises(InterruptedError):
        slides.run(labelled=14, checkpoint=checkpoint, progress=stop_at("Training", 0))


def test_training_ends_at_the_recipes_accuracy(slides):
    shares = {}
    recipe = TINY.model_copy(update={"epochs": 1000, "stop_at_accuracy": 0.98})
    result = slides.run(recipe, progress=shares.__setitem__)
    assert shares["Training"] < 0.21
    assert list(result.predictions.label[:12]) == list(slides.truth[:12])


def test_the_first_batch_reads_no_pixels_and_a_lost_file_is_named(slides):
    slides.slides[4].path.unlink()
    assert len(slides.run(labelled=0).decisions) == 2
    with pytest.raises(PathalError, match=r"4\.png"):
        slides.run()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network": "no_such_net"}, "no network called"),
        ({"network": "test_resnet.no_such_tag", "pretrained": True}, "could not be loaded"),
    ],
)
def test_an_unusable_network_is_explained(slides, change, message):
    with pytest.raises(PathalError, match=message):
        slides.run(TINY.model_copy(update=change))


def test_bags_too_large_to_train_on_are_refused():
    with pytest.raises(ValidationError, match="less than or equal to 128"):
        Recipe(max_patches=129)


@pytest.mark.parametrize(
    "recipe", [*RECIPES.values(), Recipe(network="test_vit", patch_size_px=64)]
)
def test_both_papers_networks_and_a_transformer_take_their_patches(recipe):
    backbone = Backbone(recipe, pretrained=False)
    patches = torch.zeros(2, recipe.patch_size_px, recipe.patch_size_px, 3, dtype=torch.uint8)
    assert backbone.train()(patches).shape == (2, backbone.width)


def test_augmentation_reaches_all_eight_orientations_and_leaves_glass_white():
    patch = torch.tensor([[40, 100], [170, 255]], dtype=torch.uint8)[..., None].expand(2, 2, 3)
    changed = augmented(patch.expand(500, 2, 2, 3))[..., 0].flatten(1)
    assert len(changed.argsort(dim=1).unique(dim=0)) == 8
    assert (changed.amax(dim=1) == 255).all()
    assert changed.amin(dim=1).std() > 5


@pytest.mark.long
def test_it_learns_real_colorectal_tissue(real_data, tmp_path):
    """`pytest -s` prints the accuracy that docs/method.md quotes."""
    with (real_data / "colorectal/manifest.csv").open() as manifest:
        rows = np.random.default_rng(0).permutation(list(csv.DictReader(manifest)))[:1000]
    classes, truth = np.unique([row["label"] for row in rows], return_inverse=True)
    slides = [EncodedSlide(real_data / "colorectal" / r["file"], "", [(0, 0, 150)]) for r in rows]
    recipe = Recipe(patch_size_px=64, learning_rate=0.001, batch_patches=32, epochs=5)
    settings = RoundSettings(strategy="margin", engine="finetune", recipe=recipe)
    known = np.arange(1000) < 500
    standing = np.where(known, Standing.LABELLED, Standing.HELD_OUT)
    result = run_round(
        open_bags(slides, FeatureStore(tmp_path), settings),
        CohortState(standing, np.where(known, truth, -1), np.arange(1000)),
        LabelScheme.from_text(",".join(classes)),
        settings,
        explain=False,
    )
    score = accuracy(confusion_matrix(truth[~known], result.predictions.label[~known], 8))
    print(f"\nAccuracy on 500 held-out tiles of 8 classes: {score:.3f}")
    assert score > 0.7
