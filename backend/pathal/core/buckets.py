"""Addresses in object storage, which pathal reaches only through a mount."""

import re
from pathlib import Path

from pathal.core.errors import PathalError

_ADDRESS = re.compile(r"\b(s3a?|gcs|gs|az|abfss?|wasbs?)://([^/\s]*)", re.IGNORECASE)


def refuse_bucket(given: str | Path) -> None:
    # A `Path` keeps only one of the two slashes.
    text = str(given).replace(":/", "://") if isinstance(given, Path) else given
    if found := _ADDRESS.search(text):
        raise PathalError(
            f"{found[1]}://{found[2]} is a bucket, which is used through a mount. Mount it at the "
            "same path for the server and every worker, as with `rclone mount REMOTE:BUCKET "
            "/mnt/slides --read-only --vfs-cache-mode full`, and give that path."
        )
