import pytest
from pydantic import ValidationError

from pathal.core.round_settings import RECIPES, RoundSettings


@pytest.mark.parametrize(
    ("given", "total", "sizes"),
    [
        ({}, 1000, (100, 50, 10)),
        ({}, 3, (1, 1, 1)),
        ({"strategy": "margin"}, 1000, (100, 0, 0)),
        ({"strategy": "margin", "noisy": 0.02}, 1000, (100, 0, 20)),
        ({"informative": 1, "confident": 0, "noisy": 0.0}, 1000, (1, 0, 0)),
    ],
)
def test_sizes_are_counts_or_fractions(given, total, sizes):
    assert RoundSettings(**given).set_sizes(total) == sizes


@pytest.mark.parametrize("size", [-1, 1.0, 2.5, True, "10%", float("nan"), 10**7])
def test_an_unclear_size_is_refused(size):
    with pytest.raises(ValidationError, match="whole number of slides"):
        RoundSettings(informative=size)


@pytest.mark.parametrize(
    "given", [{"stratgy": "qbc"}, {"recipe": "vgg"}, {"recipe": {"network": "hf-hub:a/b"}}]
)
def test_unknown_settings_are_refused(given):
    with pytest.raises(ValidationError):
        RoundSettings(**given)


def test_shorthands_survive_a_trip_through_json():
    settings = RoundSettings(patient_aware=True, recipe="densenet121", informative=1)
    assert (settings.patient_aware, settings.recipe) == ("ranked", RECIPES["densenet121"])
    assert RoundSettings.model_validate_json(settings.model_dump_json()) == settings
