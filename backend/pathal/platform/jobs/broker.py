"""Celery only wakes workers up. The job table says what is to be done, and whether it has been."""

import logging
import ssl
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from celery import Celery

TASK_NAME = "pathal.run_job"
QUEUE = "pathal"
GPU_QUEUE = "pathal.gpu"
KEY_PREFIX = "pathal:"

logger = logging.getLogger(__name__)


class Message(NamedTuple):
    job_id: int
    priority: int
    needs_gpu: bool = False


@cache
def celery_app(broker_url: str) -> "Celery":
    from celery import Celery

    app = Celery("pathal", broker=broker_url)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        # Held messages would let encoding overtake a round, and hide work from idle workers.
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_connect_timeout": 2,
            "socket_timeout": 5,
            # Else a worker would hand out again the messages that other programs are working on.
            "global_keyprefix": KEY_PREFIX,
        },
        worker_hijack_root_logger=False,
        worker_enable_remote_control=False,
    )
    if broker_url.lower().startswith("rediss:"):
        # Unasked, Celery accepts any certificate. The address's own `ssl_` options replace this.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


def send(broker_url: str, messages: Iterable[Message]) -> None:
    """A message that cannot be sent is no loss: the sweep sends it again."""
    from kombu.exceptions import OperationalError

    app = celery_app(broker_url)
    try:
        with app.connection_for_write(transport_options={"max_retries": 0}) as connection:
            for job_id, priority, needs_gpu in messages:
                app.send_task(
                    TASK_NAME,
                    (job_id,),
                    queue=GPU_QUEUE if needs_gpu else QUEUE,
                    priority=priority,
                    connection=connection,
                    retry=False,
                )
    except OperationalError as error:
        logger.warning("The broker cannot be reached, so jobs wait: %s", error)
