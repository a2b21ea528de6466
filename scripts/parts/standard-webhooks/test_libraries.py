"""The libraries sign for the real gate, and verify what the real server sends."""

import json
import os
import queue
import re
import subprocess
import tempfile
import threading
import time
import unittest
from datetime import UTC, datetime
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cy0wMTIzNDU2Nzg5YWJjZGU="
OTHER_SECRET = "whsec_YW5vdGhlci1zZWNyZXQtZm9yLXRlc3RzLTAxMjM0NTY="
API_KEY = "an-api-key-for-these-tests-alone-0123456789"
DATA = {"customer": "Zoë 🐝", "total": 7615917337495251231}
PATIENCE = 90


def node(*call):
    output = subprocess.check_output(["node", "library.cjs"], input=json.dumps(call).encode())
    return json.loads(output)


def python_sign(secret, webhook_id, timestamp, body):
    return Webhook(secret).sign(webhook_id, datetime.fromtimestamp(timestamp, UTC), body)


def python_verify(secret, headers, body):
    try:
        Webhook(secret).verify(body, headers)
    except WebhookVerificationError:
        return False
    return True


def envelope(event_id):
    event = {"event_id": event_id, "event_type": "a.b", "occurred_at": "2026-01-01T00:00:00Z"}
    return json.dumps({**event, "data": DATA}, ensure_ascii=False)


def post(address, path, headers, body):
    connection = HTTPConnection(address, timeout=PATIENCE)
    try:
        connection.request(
            "POST", path, body.encode(), {"Content-Type": "application/json", **headers}
        )
        answer = connection.getresponse()
        return answer.status, json.load(answer)
    finally:
        connection.close()


class Recorder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.requests.put(({k.lower(): v for k, v in self.headers.items()}, body))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Case(unittest.TestCase):
    def setUp(self):
        recorder = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Recorder))
        self.requests = recorder.requests = queue.Queue()
        self.url = f"http://127.0.0.1:{recorder.server_port}/hook"
        threading.Thread(target=recorder.serve_forever).start()
        self.addCleanup(recorder.shutdown)

    def start(self, *words):
        """Starts hookwax, and gives the address that it listens on."""
        process = subprocess.Popen(
            [os.environ["HOOKWAX_BIN"], *words, "--listen", "127.0.0.1:0"],
            cwd=self.enterContext(tempfile.TemporaryDirectory()),
            env={},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.addCleanup(self.enterContext(process).kill)
        printed = ""
        for line in process.stdout:
            printed += line
            if found := re.search(r"listening on (?:http://)?([\d.:]+)", line):
                return found[1]
        self.fail(f"hookwax ended: {printed}")


class GateVerifies(Case):
    def send(self, gate, webhook_id, timestamp, signature, body):
        headers = {
            "webhook-id": webhook_id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature,
        }
        status, answer = post(gate, "/hook", headers, body)
        return status, answer.get("check")

    def test_v1_from_each_library(self):
        gate = self.start("gate", "--upstream", self.url, "--secret", SECRET)
        for name, sign in [("npm", lambda *given: node("sign", *given)), ("pypi", python_sign)]:
            with self.subTest(name):
                now, body = int(time.time()), envelope(name)
                right, wrong = (sign(secret, name, now, body) for secret in (SECRET, OTHER_SECRET))
                stale = sign(SECRET, name, now - 600, body)
                self.assertEqual(self.send(gate, name, now, wrong, body), (401, "signature"))
                self.assertEqual(self.send(gate, name, now, right, body + " "), (401, "signature"))
                self.assertEqual(self.send(gate, name, now - 600, stale, body), (401, "timestamp"))
                self.assertEqual(self.send(gate, name, now, f"{wrong} {right}", body), (200, None))
                self.assertEqual(self.requests.get_nowait()[1], body)

    def test_v1a(self):
        now, body = int(time.time()), envelope("e1")
        public_key, signature = node("signEd25519", "m1", now, body)
        gate = self.start("gate", "--upstream", self.url, "--secret", public_key)
        self.assertEqual(self.send(gate, "m2", now, signature, body), (401, "signature"))
        self.assertEqual(self.send(gate, "m1", now, signature, body), (200, None))


class ServerSigns(Case):
    def deliver(self, signing):
        """Gives the endpoint, and the headers and body of one delivery to it."""
        server = self.start("serve", "--api-key", API_KEY, "--allow-network", "127.0.0.0/8")
        key = {"Authorization": f"Bearer {API_KEY}"}
        settings = json.dumps({"url": self.url, "signing": signing})
        status, endpoint = post(server, "/v1/endpoints", key, settings)
        self.assertEqual(status, 201, endpoint)
        self.assertEqual(post(server, "/v1/events", key, envelope("INV.1"))[0], 202)
        return endpoint, *self.requests.get(timeout=PATIENCE)

    def test_v1_for_each_library(self):
        for signing in [["standard"], ["hookwax", "standard", "standard-ed25519"]]:
            endpoint, headers, body = self.deliver(signing)
            self.assertNotIn(".", headers["webhook-id"])
            for verify in [lambda *given: node("verify", *given), python_verify]:
                self.assertTrue(verify(endpoint["secret"], headers, body))
                self.assertFalse(verify(endpoint["secret"], headers, body + " "))
                self.assertFalse(verify(OTHER_SECRET, headers, body))

    def test_v1a(self):
        endpoint, headers, body = self.deliver(["standard-ed25519"])
        self.assertTrue(node("verifyEd25519", endpoint["public_key"], headers, body))
        self.assertFalse(node("verifyEd25519", endpoint["public_key"], headers, body + " "))
