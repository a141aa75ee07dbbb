import logging
from typing import TYPE_CHECKING

from irisedge.cli.process import exit_now, stop_on_signals

if TYPE_CHECKING:
    from irisedge.settings import Settings

UNDELIVERED = 75  # EX_TEMPFAIL


def run(settings: Settings) -> None:
    """Run the agent: one prediction a visit, over MQTT.

    Each flag is also a key in the --config file and an IRISEDGE_* variable. Exits 75 when a finite source has
    ended and predictions remain in the outbox, and 78 when a setting is wrong.
    """
    stop = stop_on_signals()

    from irisedge.core.memory import use_one_heap

    use_one_heap()  # before the libraries load, since they may start threads

    from irisedge.core.logs import log_to_stderr
    from irisedge.service.agent import run_agent

    log_to_stderr()
    undelivered = run_agent(settings, stop=stop)
    if undelivered:
        logging.getLogger(__name__).warning("%d messages stay in the outbox for the next run", undelivered)
    exit_now(UNDELIVERED if undelivered and not stop.is_set() else 0)
