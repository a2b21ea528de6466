"""Keeps generated URLs off the network, and steers generated ids to things that exist."""

import os
from typing import Any

import schemathesis
from hypothesis import strategies

RECEIVER = os.environ["RECEIVER_URL"]
seen: dict[str, str] = {}

for name, pattern in [("endpoint-id", "ep_[0-7]{16}"), ("delivery-id", "dlv_[0-7]{32}")]:
    schemathesis.openapi.format(name, strategies.from_regex(pattern, fullmatch=True))


def pinned(value: Any) -> Any:
    if isinstance(value, list):
        return [pinned(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: pinned(item) for key, item in value.items()}
    for key in ("url", "token_url"):
        if isinstance(fields.get(key), str):
            fields[key] = RECEIVER
    # The server would also read this object from an array, with the URL first.
    if isinstance(fields.get("oauth2"), list):
        fields["oauth2"][:1] = [RECEIVER]
    return fields


@schemathesis.hook
def before_call(context: Any, case: schemathesis.Case, kwargs: Any) -> None:
    if case.path.startswith("/v1/endpoints"):
        # Raw bytes cannot be pinned, so they are sent as something that holds no URL.
        case.body = b"{" if isinstance(case.body, bytes) else pinned(case.body)
    kind = case.path.removeprefix("/v1/").split("/")[0]
    for name, value in (case.path_parameters or {}).items():
        # Half of the calls keep the id that was made up.
        if kind in seen and case.method != "DELETE" and sum(map(ord, str(value))) % 2:
            case.path_parameters[name] = seen[kind]


@schemathesis.hook
def after_call(context: Any, case: schemathesis.Case, response: schemathesis.Response) -> None:
    if response.status_code // 100 != 2 or not response.content.startswith(b'{"'):
        return
    if case.path == "/v1/endpoints" and case.method == "POST":
        seen["endpoints"] = response.json()["id"]
    elif case.path.endswith("/test"):
        seen["deliveries"] = response.json()["delivery_id"]
        seen["events"] = response.json()["event_id"]
