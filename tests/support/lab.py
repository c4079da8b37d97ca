"""A service as its users see it: through REST. Only accounts are set up behind its back."""

from functools import cache
from urllib.parse import quote

from pwdlib.hashers.argon2 import Argon2Hasher

from pathal.platform.accounts import service as accounts
from pathal.platform.models.projects import Role
from pathal.platform.projects import get_project, set_role
from tests.support.images import CLASSES, write_manifest
from tests.support.servers import wait_until

PASSWORD = "a password for tests"
FINISHED = ("done", "failed", "cancelled")


@cache
def password_hash():
    """A hash says how hard it is to check, and this one is quick."""
    return Argon2Hasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)


class Caller:
    """One user's API token. Paths without a leading slash are within the project."""

    def __init__(self, http, name, token, project=None):
        self.http, self.name, self.token, self.project = http, name, token, project

    def send(self, method, path, body=None, headers=None, content=None, **params):
        path = path if path.startswith("/") else f"/projects/{quote(self.project)}/{path}"
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        if "search" in params:
            headers["X-Search"] = quote(params.pop("search"))
        return self.http.request(
            method, f"/api/v1{path}", json=body, content=content, params=params, headers=headers
        )

    def call(self, method, path, body=None, **params):
        response = self.send(method, path, body, **params)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def get(self, path, **params):
        return self.call("GET", path, **params)

    def post(self, path, /, **body):
        return self.call("POST", path, body)

    def items(self, path, **params):
        return self.get(path, limit=10_000, **params)["items"]

    def refusal(self, method, path, body=None, **params):
        response = self.send(method, path, body, **params)
        assert response.headers["content-type"] == "application/problem+json", response.text
        return response.status_code, response.json()["detail"]

    def next(self, queue="queue"):
        return self.post(f"{queue}/next")

    def answer(self, assignment, label=None, **more):
        return self.post(f"/assignments/{assignment['id']}/reading", label=label, **more)

    def rule(self, assignment, verdict, **more):
        return self.post(f"/assignments/{assignment['id']}/verdict", verdict=verdict, **more)


class Lab:
    def __init__(self, database, http, work=lambda: None):
        """`work` does the waiting jobs, where no worker process does."""
        self.database, self.http, self.work = database, http, work

    def user(self, name, project=None, role=None, *, is_admin=False):
        """With the password PASSWORD."""
        with self.database.transaction() as session:
            user = accounts.find_user(session, name)
            user = user or accounts.create_user(session, None, name, is_admin=is_admin)
            user.password_hash = password_hash()
            if role:
                set_role(session, None, get_project(session, project), user, Role(role))
            token = accounts.create_api_token(session, None, user, days=1)
        return Caller(self.http, name, token, project)

    def project(self, name="study", labels=None, ordinal=True, **options):
        owner = self.user("owner", is_admin=True)
        labels = labels or ",".join(CLASSES)
        owner.post("/projects", name=name, labels=labels, ordinal=ordinal, options=options)
        return Study(self, name)


class Study:
    """A project, and the steps that its people take."""

    def __init__(self, lab, name):
        self.lab, self.name = lab, name
        self.admin = self.member("admin", "admin")
        self.truth = {}

    def member(self, name, role="pathologist"):
        return self.lab.user(name, self.name, role)

    def follow(self, path):
        def finished():
            self.lab.work()
            job = self.admin.get(path)
            return job if job["state"] in FINISHED else None

        return wait_until(finished, path)

    def wait_for_encoding(self):
        self.lab.work()
        wait_until(lambda: not self.admin.get("overview")["encoding_jobs"], "encoding")

    def import_folder(self, folder, **request):
        job = self.admin.post("imports", folder=str(folder), **request)
        job = self.follow(f"imports/{job['id']}")
        assert job["state"] == "done", job["error"]
        self.wait_for_encoding()
        return job["result"]

    def import_rows(self, folder, rows, *, labelled=0, **request):
        """Only the first `labelled` rows keep their label. Readers can still find every one."""
        self.truth |= {row["file"]: row.get("truth", row.get("label")) for row in rows}
        listed = [
            {key: value for key, value in row.items() if key != "truth"}
            | ({} if index < labelled else {"label": ""})
            for index, row in enumerate(rows)
        ]
        manifest = write_manifest(folder / f"{self.name}.csv", listed)
        return self.import_folder(folder, manifest=manifest.name, **request)

    def upload(self, name, content, **params):
        return self.admin.send(
            "POST", "uploads", None, {"X-File-Name": quote(name)}, content, **params
        )

    def predict(self, **request):
        job = self.admin.post("predictions", **request)
        job = self.follow(f"predictions/{job['id']}")
        assert job["state"] == "done", job["error"]
        return self.admin.items(f"predictions/{job['id']}/slides")

    def erase(self, identifier):
        [patient] = [each for each in self.admin.items("patients") if each["patient"] == identifier]
        job = self.admin.call("DELETE", f"patients/{patient['id']}")
        return self.follow(f"jobs/{job['id']}")["result"]

    def by_file(self, **wanted):
        return {slide["file"]: slide for slide in self.admin.items("slides", **wanted)}

    def run_round(self, **settings):
        done = self.follow(f"rounds/{self.admin.post('rounds', **settings)['number']}")
        assert done["state"] == "done", done["error"]
        return done

    def slides(self, **wanted):
        return {slide["id"]: slide for slide in self.admin.items("slides", **wanted)}

    def slide(self, about):
        return self.admin.get(f"/slides/{about['slide_id']}")

    def grade_queue(self, reader):
        """Truthfully. Returns the ids of the slides read."""
        slides, read = self.slides(), []
        while assignment := reader.next():
            reader.answer(assignment, self.truth[slides[assignment["slide_id"]]["file"]])
            read.append(assignment["slide_id"])
        return read
