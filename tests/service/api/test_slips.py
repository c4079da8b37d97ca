"""What people get wrong when they type a request."""


def test_a_body_without_its_content_type_is_told_so(lab):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    response = lab.project().admin.send("POST", "rounds", headers=form, content=b'{"seed": 1}')
    assert response.status_code == 415
    assert "Content-Type: application/json" in response.json()["detail"]


def test_a_misspelt_filter_is_refused_and_exports_nothing(lab):
    status, detail = lab.project().admin.refusal("GET", "slides", lable="low", download="csv")
    assert status == 422
    assert "no parameter 'lable'" in detail
    assert "label, label_state" in detail


def test_a_misspelt_path_points_to_the_reference(lab):
    assert "/api/v1/docs" in lab.project().admin.refusal("GET", "label")[1]


def test_a_tile_with_an_endless_number_is_not_found(queued):
    reader = queued().member("reader-1")
    path = f"/slides/{reader.next()['slide_id']}/tiles/{'9' * 5000}/0_0.jpg"
    assert reader.refusal("GET", path)[0] == 404


def test_a_relative_folder_is_asked_for_in_full(lab):
    assert "full path" in lab.project().admin.refusal("POST", "imports", {"folder": "slides"})[1]
