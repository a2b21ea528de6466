"""WEBHOOK_SECRETS=... ALLOW_HTTP=1 uvicorn examples.fastapi_app:app"""

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

import hookwax
from examples.receiving import receiver

app = FastAPI()


@app.post("/webhooks")
async def webhooks(request: Request) -> Response:
    # Take the Request, not a model: the signature covers the raw bytes.
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > hookwax.MAX_BODY_BYTES:
            break
    webhook = hookwax.Request(
        secure=request.url.scheme == "https",
        method=request.method,
        path=request.scope["raw_path"].decode(),
        headers=request.headers.items(),
        body=bytes(body),
    )
    answer = await run_in_threadpool(receiver.receive, webhook)
    return Response(answer.body, answer.status, answer.headers)
