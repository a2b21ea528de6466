import base64
import json
import threading
import unittest
from pathlib import Path
from unittest import mock

import hookwax

VECTORS = json.loads((Path(__file__).parent.parent / "vectors.json").read_bytes())
VALID = next(vector for vector in VECTORS["requests"] if vector["name"] == "a valid request")


class MemoryStore:
    def __init__(self):
        self.entries = {}
        self.renewed = threading.Event()

    def add(self, key, value, seconds):
        if key in self.entries:
            return self.entries[key]
        self.entries[key] = value
        return None

    def replace(self, key, expected, value, seconds):
        if self.entries.get(key) != expected:
            return
        if seconds == 0:
            del self.entries[key]
        elif value == expected:
            self.renewed.set()
        else:
            self.entries[key] = value


def receive(vector, store, handle, **options):
    body = vector["body"].encode() if "body" in vector else base64.b64decode(vector["body_base64"])
    secure = vector.get("secure", True)
    request = hookwax.Request(secure, "POST", vector["path"], vector["headers"], body)
    options["now"] = lambda: VECTORS["now"]
    return hookwax.Receiver(VECTORS["secrets"], store, handle, **options).receive(request)


class Test(unittest.TestCase):
    def send(self, vector, store):
        if vector.get("store_down"):
            store = mock.Mock(**{"add.side_effect": OSError})
        if vector["work"] == "fails":
            self.assertRaises(
                TimeoutError, receive, vector, store, mock.Mock(side_effect=TimeoutError)
            )
            return
        handle = mock.Mock()
        if "meanwhile" in vector:
            handle.side_effect = lambda _: self.send(vector["meanwhile"], store)
        with mock.patch.object(hookwax, "log"):
            answer = receive(vector, store, handle)
        body = json.loads(answer.body)
        self.assertEqual(
            (answer.status, body.get("check")), (vector["status"], vector.get("check"))
        )
        self.assertEqual(handle.called, vector["work"] == "runs")
        self.assertEqual("Idempotent-Replayed" in answer.headers, vector.get("replayed", False))
        self.assertEqual("Retry-After" in answer.headers, answer.status == 503)
        if answer.status == 200:
            event_id = dict(vector["headers"])["idempotency-key"]
            self.assertEqual(body, {"status": "accepted", "event_id": event_id})

    def test_vectors(self):
        store = MemoryStore()
        for vector in VECTORS["requests"]:
            with self.subTest(vector["name"]):
                self.send(vector, store)

    def test_unusable_secrets_are_refused_at_the_start(self):
        for secrets in ([], [""], ["good", None], "not-in-a-list"):
            self.assertRaises(ValueError, hookwax.Receiver, secrets, MemoryStore(), print)

    def test_the_public_path_is_the_signed_one(self):
        rewritten = {**VALID, "path": "/inner"}
        answer = receive(rewritten, MemoryStore(), mock.Mock(), public_path=VALID["path"])
        self.assertEqual(answer.status, 200)

    @mock.patch.object(hookwax, "CLAIM_SECONDS", 0.03)
    def test_slow_work_renews_its_claim(self):
        store = MemoryStore()
        receive(VALID, store, lambda _: self.assertTrue(store.renewed.wait(60)))
