"""Every route is tried by every kind of caller. A route that has no rule here fails the test."""

import json
import re

from fastapi.routing import iter_route_contexts

from pathal.api.app import API, create_api

CALLERS = ("anonymous", "outsider", "pathologist", "reviewer", "admin", "server admin")

# The least caller who gets in. `holder` is whoever has the assignment, and nobody else.
RULES = {
    "anonymous": """health readiness sign_in set_password get_single_sign_on start_single_sign_on
        finish_single_sign_on describe_link""",
    "outsider": """me list_tokens create_token revoke_token sign_out list_projects
        list_encoder_presets get_defaults openapi_document openapi_page change_password
        set_reminders""",
    "pathologist": """get_project next_to_grade grading_status list_readings list_slides
        get_example get_pointing get_pyramid get_tile get_thumbnail""",
    "reviewer": "next_to_review review_status list_reviews",
    "admin": """get_settings change_options set_encoding cancel_encoding list_members set_member
        remove_member list_labels list_patients get_slide change_slide get_picture start_import
        get_import list_folder upload list_queue queue_re_read withdraw_from_queue launch_round
        reopen_review list_question_progress add_question change_question retire_question add_class
        reorder_classes change_class merge_class restore_class read_class_again add_example
        remove_example get_areas
        list_rounds get_round cancel_round retry_round list_round_slides get_round_map
        list_pseudo_labels list_noisy_pool get_outlook get_overview get_readers get_review_summary
        list_workers get_coverage
        start_comparison list_comparisons get_comparison
        get_prediction_scores download_prediction_report
        archive_project unarchive_project delete_project list_project_messages
        list_overturned set_reader_aside restore_reader give_entry stop_reader_study
        set_goal get_goal end_goal
        list_tissue get_correction set_correction start_checking_the_model list_spot_checks
        start_reader_study list_reader_studies get_sealed_set score_sealed_set list_jobs get_job
        cancel_job retry_job list_project_events erase_patient download_report download_model
        download_model_card download_project_geojson download_slide_geojson start_prediction
        list_predictions get_prediction list_predicted_slides confirm_import undo_import
        preview_manifest list_cases list_kept_columns list_companions
        get_round_evaluation get_sealed_evaluation download_scored_slides
        remove_slide get_readiness invite_member invite_member_again""",
    "server admin": """create_project list_users create_user change_user invite_again
        list_server_events get_metrics list_messages try_email
        get_webhook set_webhook remove_webhook try_webhook""",
    "holder": "renew_lease answer model_opinion get_evidence give_verdict",
}
RULE_OF = {name: least for least, names in RULES.items() for name in names.split()}
ROUTES = [
    (route.name, method, route.path)
    for route in iter_route_contexts(create_api(with_demo=False).routes)
    for method in route.methods
]
REFUSALS = re.compile("Sign in|This needs|you have no access")


def fill(path, **values):
    return re.sub(r"\{(\w+)(:\w+)?\}", lambda match: str(values.get(match[1], 1)), path)


def test_every_route_has_a_rule():
    assert sorted(name for name, _, _ in ROUTES) == sorted(RULE_OF)


def test_every_route_lets_in_exactly_those_whom_its_rule_names(flagged, lab):
    study = flagged()
    holder = study.member("holder", "reviewer")
    assignment = holder.next("review")
    tokens = {
        "outsider": lab.project("other").member("outsider", "admin").token,
        "pathologist": study.member("reader-1").token,
        "reviewer": study.member("reviewer-1", "reviewer").token,
        "admin": study.admin.token,
        "server admin": lab.user("owner").token,
        "holder": holder.token,
    }
    values = {"name": "study", "slide_id": assignment["slide_id"], "user_name": "nobody"}
    values |= {"assignment_id": assignment["id"], "token_id": 10**6, "patient_id": 10**6}
    values["class_id"] = 10**6  # Else its slides would be read again.
    values["job_id"] = 10**6  # Else the import would be undone.

    spare_slides = (slide for slide in study.slides() if slide != assignment["slide_id"])

    def gets_in(caller, method, path):
        if (method, path) == ("DELETE", f"{API}/slides/{{slide_id}}"):
            path = fill(path, slide_id=next(spare_slides))  # Whoever gets in removes it.
        headers = {"Authorization": f"Bearer {tokens[caller]}"} if caller in tokens else {}
        response = lab.http.request(method, fill(path, **values), headers=headers)
        assert response.status_code < 500
        return not (response.is_error and REFUSALS.search(response.json()["detail"]))

    for name, method, path in ROUTES:
        least = RULE_OF[name]
        callers = (*CALLERS, "holder") if least == "holder" else CALLERS
        admitted = tuple(caller for caller in callers if gets_in(caller, method, path))
        assert admitted == callers[callers.index(least) :], name


def test_nothing_sent_to_a_reader_breaks_the_blinding(flagged, lab, folder):
    study = flagged(test_share=0.2, show_model_after_answer=True)
    earlier = study.member("earlier-reader")
    study.member("blind-pathologist")
    study.admin.post("reader-studies", slides_per_group=2)
    study.admin.post("queue", slides=["slide-020.png"], readings=2)
    while assignment := earlier.next():
        earlier.answer(assignment, "middle", comment="a telling comment")
    study.admin.post("queue", slides=[f"slide-{number:03}.png" for number in range(50, 60)])
    secrets = re.compile(
        r"slide-\d|MRN-|north|south|earlier-reader|telling|\"(low|middle|high)\"|informative|"
        r"held-out|re-read|flagged|\"control|prediction|probabilit|\"study\"|"
        + re.escape(str(folder))
    )

    def everything_sent(caller, assignment):
        values = {"name": "study", "slide_id": assignment["slide_id"], "column": 0, "row": 0}
        values["assignment_id"] = assignment["id"]
        for name, method, path in ROUTES:
            # These hold only the project's name and its classes, or change the caller's account.
            if RULE_OF[name] in ("anonymous", "outsider") or name in (
                "get_project",
                "get_pointing",
            ):
                continue
            queries = [{}, {"download": "csv"}, {"search": "slide-0"}, {"label": "low"}]
            for query in queries if method == "GET" else [{}]:
                response = caller.send(method, fill(path, **values).removeprefix(API), **query)
                yield f"{name} {query}", json.dumps(dict(response.headers)) + response.text

    for role, queue in (("pathologist", "queue"), ("reviewer", "review")):
        caller = study.member(f"blind-{role}", role)
        assignment = caller.next(queue)
        sent = list(everything_sent(caller, assignment))
        (folder / study.slide(assignment)["file"]).write_bytes(b"MRN-1234 in a damaged file")
        sent += everything_sent(caller, assignment)
        assert any("cannot be read" in text for _, text in sent)
        assert [(call, found[0]) for call, text in sent if (found := secrets.search(text))] == []


def test_a_tile_that_one_reader_was_just_sent_is_not_sent_to_a_stranger(queued, lab):
    reader = queued().member("reader-1")
    tile = f"/slides/{reader.next()['slide_id']}/tiles/5/0_0.jpg"
    assert reader.send("GET", tile).is_success
    assert lab.http.get(f"{API}{tile}").status_code == 401
    assert lab.user("outsider").refusal("GET", tile)[0] == 404


def test_a_reader_cannot_learn_labels_or_names_by_filtering(flagged):
    reader = flagged().member("reader-1")
    listed = reader.items("slides")
    assert listed == sorted(
        ({"id": slide["id"]} for slide in listed), key=lambda slide: slide["id"]
    )
    assert reader.refusal("GET", "slides", label="low")[0] == 403
    assert reader.refusal("GET", "readings", search="slide-000")[0] == 403
