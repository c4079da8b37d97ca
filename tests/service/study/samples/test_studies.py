def test_a_reader_study_gives_kappas_by_group_and_changes_no_label(flagged):
    study = flagged()
    labels = study.admin.items("labels")
    for entry in study.admin.items("queue", purpose="grading"):
        study.admin.call("DELETE", f"queue/{entry['id']}")
    readers = [study.member(name) for name in ("reader-1", "reader-2")]
    study.admin.post("reader-studies", slides_per_group=6, readers=2)
    for reader in readers:
        study.grade_queue(reader)

    assert study.admin.items("labels") == labels
    assert study.admin.get("readers")["agreement"]["pairs"] == 0
    [result] = study.admin.items("reader-studies")
    easy, _, noisy = result["groups"]
    assert (easy["slides"], easy["finished"], noisy["slides"]) == (6, 6, 3)
    assert [reader["kappa"] for reader in easy["with_label"]] == [1, 1]
    assert [reader["exact"] for reader in noisy["with_label"]] == [0, 0]
    assert noisy["between_readers"][0]["kappa"] == 1


def test_the_sealed_set_is_never_predicted_by_a_round_and_is_scored_once(lab, folder, rows):
    study = lab.project(test_share=0.1, sealed_share=0.2)
    study.import_rows(folder, rows)
    study.run_round(informative=15)
    assert "unread" in study.admin.refusal("POST", "sealed-set/score", {"round": 1})[1]
    study.grade_queue(study.member("reader-1"))
    study.run_round()
    sealed = study.slides(split="sealed")
    assert len(sealed) == 12
    assert all(slide["label"] and not slide["model_label"] for slide in sealed.values())

    assert "no model" in study.admin.refusal("POST", "sealed-set/score", {"round": 1})[1]
    study.admin.post("sealed-set/score", round=2)
    lab.work()
    score = study.admin.get("sealed-set")["result"]["score"]
    assert (score["slides"], score["value"] > 0.8) == (12, True)
    assert study.admin.refusal("POST", "sealed-set/score", {"round": 2})[0] == 409
    assert study.admin.get("audit", action="sealed-set.scored")["total"] == 1


def test_a_spot_check_counts_the_models_errors_and_missed_cancers(lab, folder, rows):
    study = lab.project(test_share=0)
    study.import_rows(folder, rows, labelled=45)
    assert "No round" in study.admin.refusal("POST", "spot-checks", {})[1]
    study.run_round(informative=0, noisy=0)
    check = study.admin.post("spot-checks", slides=12)
    assert (check["model_graded"], check["unanswered"], check["errors"]["rate"]) == (15, 12, None)

    reader, guessed = study.member("reader-1"), []
    while assignment := reader.next():
        guessed.append(study.slide(assignment)["model_label"])
        first = reader.answer(assignment, "high")
        reader.answer(assignment, guessed[-1], supersedes=first["id"])  # Swayed by the model.
    [check] = study.admin.items("spot-checks")
    assert check["errors"]["count"] == 12 - guessed.count("high")
    assert check["missed_cancers"]["rate"]["value"] == guessed.count("low") / 12 > 0
    assert check["wrongly_cleared"]["rate"]["value"] == 1
    assert check["unconfirmed"] == check["errors"]["count"]
    assert len(study.admin.items("labels")) == 45 + 12
    assert "Spot check 1" in study.admin.send("GET", "report").text


def test_a_second_look_keeps_a_readers_slips_from_being_the_models_errors(lab, folder, rows):
    study = lab.project(test_share=0)
    study.import_rows(folder, rows, labelled=45)
    study.run_round(informative=0, noisy=0)
    careless, reviewer = study.member("reader-1"), study.member("reviewer-1", "reviewer")
    second, slides = study.member("reader-2"), study.slides()
    study.admin.post("spot-checks", slides=9)
    while assignment := careless.next():
        careless.answer(assignment, "high")
    slips = len(study.grade_queue(second))
    while assignment := reviewer.next("review"):
        reviewer.answer(assignment, truth := study.truth[slides[assignment["slide_id"]]["file"]])
        reviewer.rule(assignment, "correct", label=truth)
    [check] = study.admin.items("spot-checks")
    assert check["differences"]["count"] == slips > 0
    assert (check["errors"]["count"], check["errors"]["of"], check["unconfirmed"]) == (0, 9, 0)


def test_an_audit_of_the_labels_fills_the_review_queue_and_asks_for_no_reading(lab, folder, rows):
    study = lab.project(test_share=0.2)
    swapped = [row | {"label": "high"} for row in rows[:18:3]]
    study.import_rows(folder, swapped + rows[18:], labelled=36)
    study.run_round(informative=0, confident=0, noisy=2)
    overview = study.admin.get("overview")
    assert (overview["queued_for_grading"], overview["pseudo_labels"]) == (0, 0)
    assert len(study.admin.items("queue", reason="flagged")) == 2
