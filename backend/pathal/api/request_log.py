"""Each request is timed and logged by its route's name. Its address is never kept."""

import logging
import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)


def request_histogram() -> Histogram:
    labels = ("route", "status")
    return Histogram("pathal_request_seconds", "Time to answer.", labels, registry=None)


class ObserveRequests:
    def __init__(self, app: ASGIApp, histogram: Histogram) -> None:
        self.app = app
        self.histogram = histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        status, started = 500, time.perf_counter()

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_and_note)
        finally:
            seconds = time.perf_counter() - started
            route = getattr(scope.get("route"), "name", None) or "page"
            self.histogram.labels(route, status).observe(seconds)
            logger.info("request", extra={"route": route, "status": status, "seconds": seconds})
