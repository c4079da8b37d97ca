"""Schemathesis sends what the OpenAPI document allows, and what it forbids, to every route."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from pathal.api.app import create_api

pytestmark = pytest.mark.on_both_databases

EXAMPLES = int(os.environ.get("PATHAL_FUZZ_EXAMPLES", "4"))


def test_no_request_causes_a_server_error(flagged, lab):
    study = flagged()
    caller = lab.user("fuzzer", "study", is_admin=True)
    assignment = caller.next("review")
    # Real ones, or nearly every request would end at 404.
    known = {"name": "study", "slide_id": assignment["slide_id"], "number": 1}
    known |= {"assignment_id": assignment["id"]}
    schema = schemathesis.openapi.from_dict(create_api(with_demo=False).openapi())
    statuses = set()

    def fuzz(operation):
        modes = (
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        )

        @settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(st.one_of(*modes))
        def send(case):
            given_ids = case.path_parameters or {}
            case.path_parameters = {key: known.get(key, value) for key, value in given_ids.items()}
            request = case.as_transport_kwargs(base_url="http://testserver")
            request.pop("cookies", None)
            headers = {k: v.encode("latin-1") for k, v in request.pop("headers").items()}
            headers["Authorization"] = f"Bearer {caller.token}"
            if isinstance(request.get("data"), bytes | str):
                request["content"] = request.pop("data")
            response = lab.http.request(**request, headers=headers)
            assert response.status_code < 500, response.text
            statuses.add(response.status_code)

        send()

    for operation in schema.get_all_operations():
        if operation.ok().label != "PUT /api/v1/projects/{name}/webhook":  # It would be called.
            fuzz(operation.ok())
    assert {200, 404, 422} <= statuses
    assert study.admin.get("overview")
