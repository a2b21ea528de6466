"""Receives Hookwax webhooks in Python 3.10 or later.

Copy this file into your project; it needs no package. Build a `Request` from
your framework's, pass it to `Receiver.receive`, and send back the `Answer`.
"""

import hashlib
import hmac
import json
import logging
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NoReturn, Protocol

MAX_BODY_BYTES = 2 * 1024 * 1024
# How long a crashed handler blocks its event. A running one keeps renewing its claim.
CLAIM_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    secure: bool  # It came over HTTPS, to you or to a proxy that you trust.
    method: str
    path: str  # As on the request line, not decoded. A query is ignored.
    headers: Sequence[tuple[str, str]]
    body: bytes  # As it arrived. Read no more than MAX_BODY_BYTES + 1.

    def header(self, name: str) -> str:
        return ", ".join(value for key, value in self.headers if key.lower() == name)


@dataclass(frozen=True)
class Event:
    event_id: str
    event_type: str
    occurred_at: str
    data: Any  # Fractions are Decimal, so that no amount is rounded.
    body: bytes


@dataclass(frozen=True)
class Answer:
    status: int
    body: str
    headers: dict[str, str]


class Store(Protocol):
    """Expiring keys, shared by all your replicas. Each call must be atomic."""

    def add(self, key: str, value: str, seconds: int) -> str | None:
        """Stores the value and returns None, or returns the live value already there."""

    def replace(self, key: str, expected: str, value: str, seconds: int) -> None:
        """Replaces the value only if it is still `expected`. 0 seconds removes the key."""


class Refusal(Exception):
    def __init__(self, status: int, check: str, detail: str) -> None:
        super().__init__(detail)
        body = json.dumps({"status": "refused", "check": check, "detail": detail})
        self.answer = _answer(status, body, [("Retry-After", "10")] if status == 503 else [])


@dataclass(frozen=True)
class Receiver:
    # More than one while a secret is being rotated.
    secrets: Sequence[str] = field(repr=False)
    store: Store
    # Does the work. Raise Refusal to refuse the event, or anything else to have it sent again.
    handle: Callable[[Event], None]
    public_path: str | None = None  # The path that the sender signs, if a proxy rewrites it.
    allow_http: bool = False  # For local development only.
    namespace: str = "hookwax"  # Keeps receivers that share a store apart.
    window_seconds: int = 300
    remember_seconds: int = 30 * 86_400  # It must cover the latest replay of a dead letter.
    status: int = 200  # 202 says that the work is only queued.
    now: Callable[[], float] = time.time

    def __post_init__(self) -> None:
        # A bare string would make each of its characters a secret.
        if isinstance(self.secrets, str) or not self.secrets or not all(self.secrets):
            raise ValueError("secrets must be a list, with none unset or empty")

    def receive(self, request: Request) -> Answer:
        """All the checks, in order, around `handle`. It blocks."""
        path = self.public_path or request.path.partition("?")[0]
        try:
            nonce = self._authenticate(request, path)
            if self._add(f"{self.namespace}:nonce:{nonce}", "seen", 2 * self.window_seconds + 60):
                raise Refusal(401, "nonce", "this nonce was used before")
            return self._handle_once(_read_event(request), path, nonce)
        except Refusal as refusal:
            return refusal.answer

    def _authenticate(self, request: Request, path: str) -> str:
        if not request.secure and not self.allow_http:
            raise Refusal(403, "https", "HTTPS is required")
        if len(request.body) > MAX_BODY_BYTES:
            raise Refusal(413, "size", f"the body is over {MAX_BODY_BYTES} bytes")
        timestamp = _signed_header(request, "x-timestamp", "[0-9]{1,15}")
        nonce = _signed_header(request, "x-nonce", "[!-~]{1,128}")
        signature = bytes.fromhex(_signed_header(request, "x-signature", "[0-9a-fA-F]{64}"))

        skew = abs(int(self.now()) - int(timestamp))
        if skew > self.window_seconds:
            raise Refusal(401, "timestamp", f"the timestamp is {skew} s from this clock")

        signed = f"{request.method}\n{path}\n{timestamp}\n{nonce}\n".encode() + request.body
        expected = (hmac.digest(secret.encode(), signed, "sha256") for secret in self.secrets)
        if not any(hmac.compare_digest(signature, each) for each in expected):
            hint = "check the path, the raw body and the secret, where a final newline counts"
            raise Refusal(401, "signature", f"the signature does not match for {path}: {hint}")
        return nonce

    def _handle_once(self, event: Event, path: str, nonce: str) -> Answer:
        # A record is "HASH working NONCE" while the work runs, then "HASH STATUS RESPONSE".
        key = f"{self.namespace}:event:{path} {event.event_id}"
        digest = hashlib.sha256(event.body).hexdigest()
        claim = f"{digest} working {nonce}"
        if record := self._add(key, claim, CLAIM_SECONDS):
            first_digest, status, response = record.split(" ", 2)
            if first_digest != digest:
                raise Refusal(422, "conflict", "this event_id came with another body")
            if status == "working":
                raise Refusal(503, "in_progress", "this event is being handled")
            return _answer(int(status), response, [("Idempotent-Replayed", "true")])

        with self._holding(key, claim):
            self.handle(event)
        response = json.dumps({"status": "accepted", "event_id": event.event_id})
        self._replace(key, claim, f"{digest} {self.status} {response}", self.remember_seconds)
        return _answer(self.status, response, [])

    @contextmanager
    def _holding(self, key: str, claim: str) -> Iterator[None]:
        """Renews the claim while the work runs, and frees it if the work fails."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(CLAIM_SECONDS / 3):
                self._replace(key, claim, claim, CLAIM_SECONDS)

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        except Exception:
            self._replace(key, claim, claim, 0)
            raise
        finally:
            done.set()

    def _add(self, key: str, value: str, seconds: int) -> str | None:
        try:
            return self.store.add(key, value, seconds)
        except Exception as error:
            log.exception("the webhook store failed")
            raise Refusal(503, "store", "the store is unavailable") from error

    def _replace(self, key: str, expected: str, value: str, seconds: int) -> None:
        # By now the work has begun, and failing the request could only make it happen twice.
        try:
            self.store.replace(key, expected, value, seconds)
        except Exception:
            log.exception("the webhook store failed")


def _signed_header(request: Request, name: str, pattern: str) -> str:
    # A repeated header is joined by ", ", which none of the patterns lets through.
    value = request.header(name)
    if not re.fullmatch(pattern, value):
        raise Refusal(401, "headers", f"{name} is missing, repeated or malformed")
    return value


def _read_event(request: Request) -> Event:
    try:
        fields = json.loads(request.body.decode(), parse_float=Decimal, parse_constant=_not_json)
        event = Event(**fields, body=request.body)
        texts = (event.event_id, event.event_type, event.occurred_at)
        if not all(isinstance(text, str) and text for text in texts):
            raise ValueError("a field is not text")
        if not re.fullmatch("[!-~]{1,255}", event.event_id):
            raise ValueError("event_id is not visible ASCII")
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        detail = "expected JSON with event_id, event_type, occurred_at and data"
        raise Refusal(400, "envelope", detail) from error
    # This header is not signed, so it may only repeat what the body says.
    if request.header("idempotency-key") != event.event_id:
        raise Refusal(400, "idempotency_key", "Idempotency-Key must equal event_id")
    return event


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _answer(status: int, body: str, headers: Iterable[tuple[str, str]]) -> Answer:
    return Answer(status, body, {"Content-Type": "application/json", **dict(headers)})
