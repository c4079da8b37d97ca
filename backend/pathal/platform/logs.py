"""Logs as one JSON object a line, with no patient's identifier in them."""

import logging
import traceback
from types import TracebackType

from pythonjsonlogger.json import JsonFormatter


class _Formatter(JsonFormatter):
    def formatException(  # noqa: N802 (the standard library's name)
        self,
        ei: tuple[type[BaseException], BaseException, TracebackType | None]
        | tuple[None, None, None],
    ) -> str:
        """Where it happened and what kind it was. Its message may quote a file's name."""
        kind, _, frames = ei
        return "".join(traceback.format_tb(frames)) + (kind.__name__ if kind else "")


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        _Formatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp="at")
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("pathal").setLevel(level.upper())
