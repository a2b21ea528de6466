"""The receiver that the examples share, with its nonces and event ids in Redis 7 or later.

Keep Redis at `maxmemory-policy noeviction`, and turn on `appendonly`.
"""

import os
from typing import cast

from redis import Redis

from hookwax import Event, Receiver

REPLACE = """
    if redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
    redis.call('SET', KEYS[1], ARGV[2])
    redis.call('EXPIRE', KEYS[1], ARGV[3])"""


class RedisStore:
    def __init__(self, url: str) -> None:
        self.redis = Redis.from_url(url, decode_responses=True, socket_timeout=5)

    def add(self, key: str, value: str, seconds: int) -> str | None:
        return cast("str | None", self.redis.set(key, value, ex=seconds, nx=True, get=True))

    def replace(self, key: str, expected: str, value: str, seconds: int) -> None:
        self.redis.eval(REPLACE, 1, key, expected, value, str(seconds))


def handle(event: Event) -> None:
    print(f"handled {event.event_id}\n", end="", flush=True)


receiver = Receiver(
    secrets=os.environ["WEBHOOK_SECRETS"].split(","),
    store=RedisStore(os.environ.get("REDIS_URL", "redis://127.0.0.1")),
    handle=handle,
    allow_http=os.environ.get("ALLOW_HTTP") == "1",
)
