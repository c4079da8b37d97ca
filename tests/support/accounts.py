"""What a browser sends to get in. The client keeps the cookies."""

from concurrent.futures import ThreadPoolExecutor

from tests.support.lab import PASSWORD


def sign_in(http, name, password=PASSWORD, **options):
    return http.post("/api/v1/session", json={"name": name, "password": password}, **options)


def set_password(http, link, password, **more):
    body = {"token": link.split("#")[1], "password": password, **more}
    return http.post("/api/v1/password", json=body)


def change_password(http, current, new):
    return http.put("/api/v1/me/password", json={"current_password": current, "password": new})


def projects_of(signed_in):
    return [project["name"] for project in signed_in.json()["projects"]]


def at_once(*calls):
    """Each call is a caller, then what `Caller.send` takes. Returns the statuses, sorted."""
    with ThreadPoolExecutor(len(calls)) as pool:
        return sorted(pool.map(lambda call: call[0].send(*call[1:]).status_code, calls))
