"""What `pathal doctor` looks at. A check returns what it found, or raises what is wrong."""

import asyncio
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from sqlalchemy import ColumnElement, func, select

from pathal.core.encoders.presets import DEFAULT_ENCODER
from pathal.core.errors import PathalError
from pathal.core.settings import Settings
from pathal.platform.columns import now
from pathal.platform.database import Database
from pathal.platform.jobs import broker
from pathal.platform.jobs.service import workers_alive
from pathal.platform.messages import courier, mail
from pathal.platform.messages.outbox import BY_EMAIL
from pathal.platform.models.jobs import Worker
from pathal.platform.models.messages import Message, MessageState, Webhook
from pathal.platform.models.projects import Project
from pathal.platform.projects import EVERY_PROJECT
from pathal.study.cohort import damage
from pathal.study.models.rounds import Round
from pathal.study.models.slides import Slide
from pathal.study.rounds.evidence_file import EvidenceFile
from pathal.study.rounds.model_file import model_file
from pathal.study.rounds.service import last_trained_round

_MIN_FREE_BYTES = 2**30
_OPEN = Project.archived_at.is_(None)  # An archived project's slides may be in cold storage.
_OVERDUE = timedelta(minutes=10)
_HEALTH_CHECK = "local-worker"  # Only when asked for, since not every machine runs one.


@dataclass(frozen=True)
class Finding:
    check: str
    detail: str
    fix: str | None = None


def examine(settings: Settings, only: list[str] | None) -> Iterator[Finding]:
    for name in only or [each for each in _CHECKS if each != _HEALTH_CHECK]:
        if name not in _CHECKS:
            raise PathalError(
                f"There is no check called '{name}'. Choose from {', '.join(_CHECKS)}."
            )
        check, fix = _CHECKS[name]
        try:
            yield Finding(name, check(settings))
        except Exception as error:  # noqa: BLE001 (whatever a library raises is the finding)
            cause = error.with_hint() if isinstance(error, PathalError) else str(error)
            yield Finding(name, cause.strip().partition("\n")[0] or repr(error), fix)


def _storage(settings: Settings) -> str:
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=settings.home):
        free = shutil.disk_usage(settings.home).free
    found = f"{settings.home} has {free / 2**30:.1f} GiB free."
    if free < _MIN_FREE_BYTES:
        raise PathalError(found)
    return found


def _database(settings: Settings) -> str:
    dialect = Database.open(settings).engine.dialect
    version = ".".join(map(str, dialect.server_version_info or ()))
    return f"{dialect.name} {version}, up to date."


def _broker(settings: Settings) -> str:
    if settings.broker_url is None:
        return "None is set, so `pathal serve` runs its own worker."
    with broker.celery_app(settings.broker_url).connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
    return "It answers."


def _workers(settings: Settings) -> str:
    with Database.open(settings).transaction() as session:
        alive = workers_alive(session)
    if settings.broker_url and not alive:
        raise PathalError("None is alive, so imports and rounds over REST will wait.")
    return " ".join([f"{len(alive)} alive.", *map(_describe, alive)])


def _local_worker(settings: Settings) -> str:
    with Database.open(settings).transaction() as session:
        here = [each for each in workers_alive(session) if each.host == socket.gethostname()]
    if not here:
        raise PathalError("No worker is alive on this machine.")
    if unable := [each for each in here if each.has_unusable_gpu]:
        raise PathalError(_describe(unable[0]))
    return " ".join(map(_describe, here))


def _describe(worker: Worker) -> str:
    if worker.on_gpu is None:
        return f"{worker.name} is starting."
    return f"{worker.name} uses the {'GPU' if worker.on_gpu else 'CPU'}: {worker.reason}"


def _slides(settings: Settings) -> str:
    for folder in settings.import_folders:
        next(folder.iterdir(), None)
    with Database.open(settings).transaction() as session:
        paths = session.scalars(
            select(Slide.path).join(Project).where(_OPEN, Slide.has_image)
        ).all()
    if missing := [path for path in paths if not Path(path).exists()]:
        place = Path(missing[0]).parent
        raise PathalError(f"{len(missing):,} of {len(paths):,} files are missing, some in {place}.")
    return f"All {len(paths):,} files are in place."


def _features(settings: Settings) -> str:
    with Database.open(settings).transaction() as session:
        for project in session.scalars(EVERY_PROJECT.where(_OPEN)).all():
            if damaged := damage.mendable(session, project):
                raise PathalError(
                    f"In '{project.name}', the features of {len(damaged):,} of the slides are "
                    "missing or damaged."
                )
    return "Every usable slide has its features."


def _rounds(settings: Settings) -> str:
    """Only a project's last round is at fault, since no older one can be made again."""
    older = []
    with Database.open(settings).transaction() as session:
        rounds = session.scalars(select(Round).where(Round.folder.is_not(None))).all()
        for round_ in rounds:
            try:
                EvidenceFile(settings, round_)
                if not round_.model_withdrawn_at:
                    model_file(settings, round_)
            except PathalError as error:
                if round_ is last_trained_round(session, round_.project):
                    raise PathalError(f"In '{round_.project.name}': {error}") from error
                older.append(f"round {round_.number} of '{round_.project.name}'")
    if older:
        return f"The newest are whole. Only a backup has the lost files of {', '.join(older)}."
    return f"The models and evidence of all {len(rounds):,} are whole."


def _mail(settings: Settings) -> str:
    if (server := settings.mail_server) is None:
        return "No server is set, so no email is sent."

    async def sign_in() -> None:
        async with mail.signed_in(settings) as client:
            await client.noop()

    if fault := asyncio.run(courier.attempt(settings, sign_in)):
        raise fault
    _require_delivered(settings, BY_EMAIL & (Message.due_at > now() - timedelta(days=1)))
    return f"{server.host} answers. Encryption: {server.encryption}."


def _webhooks(settings: Settings) -> str:
    """It calls none."""
    with Database.open(settings).transaction() as session:
        projects = session.scalars(select(Webhook.project_id).join(Project).where(_OPEN)).all()
    _require_delivered(settings, ~BY_EMAIL & Message.project_id.in_(projects))
    return f"{len(projects)} set, and none failed at its last call." if projects else "None is set."


def _require_delivered(settings: Settings, which: ColumnElement[bool]) -> None:
    """Only each receiver's last message counts, so a test that arrives clears the fault."""
    receiver = func.coalesce(Message.user_id, Message.project_id)
    last = select(func.max(Message.id)).where(which, Message.attempts > 0).group_by(receiver)
    failing = select(Message).where(Message.id.in_(last), Message.error.is_not(None))
    overdue = select(func.count()).where(which, Message.state == MessageState.WAITING)
    with Database.open(settings).transaction() as session:
        if (message := session.scalar(failing.limit(1))) and (
            to := message.user or message.project
        ):
            raise PathalError(f"The last message for '{to.name}' has not arrived. {message.error}")
        if count := session.scalar(overdue.where(Message.due_at < now() - _OVERDUE)):
            raise PathalError(f"{count:,} are overdue. Only `pathal serve` sends them.")


def _openslide(_: Settings) -> str:
    import openslide

    return f"Version {openslide.__library_version__}."


def _gpu(_: Settings) -> str:
    from pathal_worker.gpu import CHOICE

    if CHOICE.is_fault:
        raise PathalError(CHOICE.reason)
    return CHOICE.reason if CHOICE.on_gpu else f"The CPU does the work. {CHOICE.reason}"


def _weights(settings: Settings) -> str:
    from pathal_worker.encoding.networks import load_network

    with Database.open(settings).transaction() as session:
        specs = session.scalars(select(Project.encoding).where(_OPEN)).all()
    names = sorted({spec.encoder for spec in specs if spec}) or [DEFAULT_ENCODER]
    for name in names:
        load_network(name)
    return f"Loaded {', '.join(names)}."


def _pages(settings: Settings) -> str:
    (settings.static_folder / "index.html").stat()
    return "They are built."


_NEEDS_DATABASE = " If the database is at fault, mend that first."
_CHECKS: dict[str, tuple[Callable[[Settings], str], str]] = {
    "storage": (_storage, "Set PATHAL_HOME to a writable folder with 1 GiB or more free."),
    "database": (
        _database,
        "Start PostgreSQL and check PATHAL_DATABASE_URL, or have SQLite 3.35 or later.",
    ),
    "broker": (_broker, "Start Redis, and check PATHAL_BROKER_URL: redis://host:6379/0"),
    "workers": (_workers, "Run `pathal worker` with the same settings." + _NEEDS_DATABASE),
    _HEALTH_CHECK: (
        _local_worker,
        "Run `pathal worker` here, and see the check `gpu`." + _NEEDS_DATABASE,
    ),
    "slides": (
        _slides,
        "Mount the storage, check PATHAL_IMPORT_FOLDERS, or run `pathal relink`." + _NEEDS_DATABASE,
    ),
    "features": (
        _features,
        "Run `pathal project encode`, or import the lab's own features again." + _NEEDS_DATABASE,
    ),
    "rounds": (
        _rounds,
        "Copy the file back from a backup, or launch a new round." + _NEEDS_DATABASE,
    ),
    "mail": (
        _mail,
        "Check PATHAL_SMTP_URL and the address, then run `pathal user email NAME --test`.",
    ),
    "webhooks": (
        _webhooks,
        "Mend the receiver or its address, then run `pathal webhook PROJECT --test`.",
    ),
    "openslide": (_openslide, "Run: pip install --force-reinstall openslide-bin openslide-python"),
    "gpu": (_gpu, "Update the driver, or for an older card or driver install torch's cu126 build."),
    "weights": (
        _weights,
        "Allow access to huggingface.co, or copy its cache to HF_HOME." + _NEEDS_DATABASE,
    ),
    "pages": (_pages, "Run `make setup`, or install a built wheel."),
}
