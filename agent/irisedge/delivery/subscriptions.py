"""A client's subscriptions: their handlers, which of them the broker has denied, and asking again."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from paho.mqtt.matcher import MQTTMatcher

from irisedge.core.logs import ThrottledWarning
from irisedge.delivery.operations import Message, Offline, Operation, Subscribe, Unsubscribe

log = logging.getLogger(__name__)

Handler = Callable[[Message], None]
RESUBSCRIBE_S = 60


class _Subscription(NamedTuple):
    topic_filter: str
    handler: Handler
    qos: int
    answered: threading.Event


class Subscriptions:
    """They outlast a connection. `lock` is the client's, so that none slips past a reconnect."""

    def __init__(self, submit: Callable[[Operation], object], lock: threading.RLock) -> None:
        self._submit, self._lock = submit, lock
        self._by_filter: dict[str, _Subscription] = {}
        self._matcher = MQTTMatcher()  # type: ignore[no-untyped-call]
        self._denied: dict[str, str] = {}
        self._retry_at = 0.0
        self._warn = ThrottledWarning(log)

    def __contains__(self, topic_filter: str) -> bool:
        return topic_filter in self._by_filter

    @property
    def denied(self) -> dict[str, str]:
        with self._lock:
            return dict(self._denied)

    def add(self, topic_filter: str, handler: Handler, qos: int) -> threading.Event:
        subscription = _Subscription(topic_filter, handler, qos, threading.Event())
        with self._lock:
            self._by_filter[topic_filter] = self._matcher[topic_filter] = subscription
            self._request(subscription)
        return subscription.answered

    def remove(self, topic_filter: str) -> None:
        with self._lock:
            if self._by_filter.pop(topic_filter, None):
                del self._matcher[topic_filter]  # type: ignore[no-untyped-call]
                self._denied.pop(topic_filter, None)
                self._submit(Unsubscribe(topic_filter))

    def restore(self) -> None:
        """Asks a new connection for them all."""
        with self._lock:
            self._retry_at = time.monotonic() + RESUBSCRIBE_S
            for subscription in self._by_filter.values():
                self._request(subscription)

    def retry_denied(self) -> None:
        if self._denied and time.monotonic() >= self._retry_at:
            with self._lock:
                self._retry_at = time.monotonic() + RESUBSCRIBE_S
                for topic_filter in self._denied:
                    self._request(self._by_filter[topic_filter])

    def dispatch(self, message: Message) -> bool:
        """True if some handler has taken the message without raising."""
        with self._lock:
            matching = list(self._matcher.iter_match(message.topic))  # type: ignore[no-untyped-call]
        is_handled = False
        for subscription in matching:
            try:
                subscription.handler(message)
                is_handled = True
            except Exception as error:
                self._warn(f"ignored a message on {subscription.topic_filter}: {type(error).__name__}")
        return is_handled

    def _request(self, subscription: _Subscription) -> None:
        subscribe = Subscribe(subscription.topic_filter, subscription.qos)
        subscribe.outcome.add_done_callback(partial(self._record_answer, subscription))
        self._submit(subscribe)

    def _record_answer(self, subscription: _Subscription, outcome: Future[None]) -> None:
        if isinstance(error := outcome.exception(), Offline):
            return
        with self._lock:
            self._denied.pop(subscription.topic_filter, None)
            if error and subscription.topic_filter in self._by_filter:
                self._denied[subscription.topic_filter] = str(error)
                self._warn(str(error))
        subscription.answered.set()
