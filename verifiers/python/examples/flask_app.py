"""WEBHOOK_SECRETS=... ALLOW_HTTP=1 flask --app examples.flask_app run"""

from flask import Flask, Response, request

import hookwax
from examples.receiving import receiver


def create_app(receiver: hookwax.Receiver = receiver) -> Flask:
    app = Flask(__name__)

    @app.post("/webhooks")
    def webhooks() -> Response:
        request.max_content_length = hookwax.MAX_BODY_BYTES + 1
        answer = receiver.receive(
            hookwax.Request(
                secure=request.is_secure,  # Behind a proxy, this needs Werkzeug's ProxyFix.
                method=request.method,
                # request.path is decoded, and lacks the prefix that the app is mounted at.
                path=request.environ.get("RAW_URI") or request.environ["REQUEST_URI"],
                headers=list(request.headers),
                body=request.get_data(),  # Not request.json: the signature covers the raw bytes.
            )
        )
        return Response(answer.body, answer.status, answer.headers)

    return app
