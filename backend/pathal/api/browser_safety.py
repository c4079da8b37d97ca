"""What keeps other sites from acting in, framing or reading a signed-in browser."""

from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pathal.api.problems import problem

_HEADERS = {
    # The component library writes styles inline. Scripts come only from files.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_RAW_HEADERS = Headers(_HEADERS).raw


class BrowserSafety:
    def __init__(self, app: ASGIApp, public_url: str | None) -> None:
        self.app = app
        self.public_host = urlsplit(public_url).netloc if public_url else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.raw.extend(_RAW_HEADERS)
                headers.setdefault("Cache-Control", _cache_rule(scope["path"]))
            await send(message)

        app = self.app
        if scope["method"] not in ("GET", "HEAD") and self._from_another_site(Headers(scope=scope)):
            app = problem(HTTPStatus.FORBIDDEN, "Requests from pages of other sites are refused.")
        return await app(scope, receive, send_with_headers)

    def _from_another_site(self, headers: Headers) -> bool:
        # Browsers send Sec-Fetch-Site only over TLS or to loopback, and Origin with every write.
        # Programs send neither.
        if site := headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        origin = headers.get("origin")
        own_hosts = (headers.get("host"), self.public_host)
        return origin is not None and origin.partition("://")[2] not in own_hosts


def _cache_rule(path: str) -> str:
    if path.startswith("/assets/"):
        return "max-age=31536000, immutable"  # Their names change with their content.
    return "no-store"
