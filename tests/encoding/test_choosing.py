import json

import pytest

from pathal.core.encoders.choosing import choose_encoding
from pathal.core.encoders.spec import EncodingSpec
from pathal.core.errors import PathalError

HUGE = {"architecture": "vit_huge_patch14_224"}
CARD = 'It follows "paige-ai/other". timm.create_model("hf-hub:paige-ai/Virchow2")'


def choose(encoder, present=None, **more):
    return choose_encoding(EncodingSpec(encoder=str(encoder), **more), present)


def download(folder, config, card=""):
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "README.md").write_text(card)
    return folder


@pytest.mark.parametrize(
    ("place", "config", "card", "preset"),
    [
        ("Virchow", HUGE, CARD, "virchow"),
        ("renamed", HUGE, CARD, "virchow2"),
        ("models--owkin--phikon-v2/snapshots/2ae9", {"model_type": "dinov2"}, "", "phikon-v2"),
        ("saved", {"model_type": "vit", "_name_or_path": "owkin/phikon"}, "", "phikon"),
        (
            "renamed",
            {"architecture": "vit_small_patch8_224", "pretrained_cfg": {"tag": "lunit_dino"}},
            "",
            "lunit-s8",
        ),
    ],
)
def test_a_folder_that_holds_a_presets_model_becomes_that_preset(
    tmp_path, place, config, card, preset
):
    folder = download(tmp_path / place, config, card)
    assert choose(folder) == EncodingSpec(encoder=f"{preset}@{folder}", patch_mpp=0.5)
    assert choose(folder, patch_mpp=1) == EncodingSpec(encoder=f"{preset}@{folder}", patch_mpp=1)


@pytest.mark.parametrize(
    ("place", "config", "card"),
    [
        ("uni", {"architecture": "resnet50"}, ""),
        ("ours", HUGE, ""),
        ("ours", HUGE, CARD + ' or "paige-ai/Virchow"'),
        ("virchow", ["not a config"], ""),
    ],
)
def test_a_name_or_an_architecture_alone_makes_no_preset(tmp_path, place, config, card):
    folder = download(tmp_path / place, config, card)
    with pytest.raises(PathalError, match=r"State the scale .* PRESET@FOLDER"):
        choose(folder)
    assert choose(folder, patch_mpp=2).encoder == str(folder)


def test_a_hub_id_needs_its_scale_unless_it_is_a_presets():
    with pytest.raises(PathalError, match="State the scale for 'owner/model'"):
        choose("owner/model")
    with pytest.raises(PathalError, match="through a mount"):
        choose("s3://models/ours", patch_mpp=1)
    assert [choose(name).patch_mpp for name in ("owkin/phikon", "resnet50")] == [0.5, 2]


def test_a_folder_that_is_in_use_keeps_its_features(tmp_path):
    present = EncodingSpec(encoder=str(download(tmp_path / "Virchow", HUGE)), patch_mpp=2)
    assert choose_encoding(present, present) == present
