import pytest

from tests.faults import storm


@pytest.mark.parametrize(
    "one_machine", [pytest.param(True, marks=pytest.mark.long), False], ids=["one machine", "lab"]
)
def test_killing_every_process_loses_no_reading_and_splits_no_round(tmp_path, one_machine):
    figures = storm.run(tmp_path, kills=4, seed=1, one_machine=one_machine, slides=90)
    assert len(figures["kills"]) == (2 if one_machine else 4)
    assert figures["readings_stored"] == figures["readings_acknowledged"] > 0
    assert figures["rounds"]["done"] > 1


@pytest.mark.long
def test_a_goal_is_met_through_the_killing(tmp_path):
    figures = storm.run(tmp_path, kills=4, seed=1, one_machine=False, slides=90, max_error=0.2)
    assert len(figures["kills"]) == 4
    assert figures["readings_stored"] == figures["readings_acknowledged"] > 0
