"""Slow work: commit the event to a table, answer 202, and process it afterwards.

WEBHOOK_SECRETS=... DATABASE_URL=postgres://... ALLOW_HTTP=1 flask --app examples.inbox run
"""

import dataclasses
import logging
import os
import threading
import time

from psycopg_pool import ConnectionPool

from examples import flask_app
from examples.receiving import receiver
from hookwax import Event

SCHEMA = """
    CREATE TABLE IF NOT EXISTS inbox (
        event_id text PRIMARY KEY,
        body bytea NOT NULL,
        due timestamptz DEFAULT now() -- null once it is done
    );
    CREATE INDEX IF NOT EXISTS inbox_due ON inbox (due) WHERE due IS NOT NULL"""

# Taking an event puts it off, so one that fails or crashes comes back later and blocks no other.
TAKE = """
    UPDATE inbox SET due = now() + interval '10 minutes'
    WHERE event_id = (
        SELECT event_id FROM inbox WHERE due <= now() ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED
    )
    RETURNING event_id, body"""

pool = ConnectionPool(os.environ["DATABASE_URL"], open=True)


def enqueue(event: Event) -> None:
    with pool.connection() as database:
        insert = "INSERT INTO inbox VALUES (%s, %s) ON CONFLICT DO NOTHING"
        database.execute(insert, (event.event_id, event.body))


def process_next() -> bool:
    with pool.connection() as database:
        row = database.execute(TAKE).fetchone()
    if row is None:
        return False
    event_id, _body = row
    # What the work writes in this transaction commits with the mark that says it is done.
    with pool.connection() as database:
        mark = "UPDATE inbox SET due = NULL WHERE event_id = %s AND due IS NOT NULL"
        if database.execute(mark, (event_id,)).rowcount:
            print("handled", event_id, flush=True)
    return True


def work() -> None:
    while True:
        try:
            while process_next():
                pass
        except Exception:
            logging.getLogger(__name__).exception("an event failed, and will be tried again")
        time.sleep(1)


with pool.connection() as setup:
    setup.execute(SCHEMA)
threading.Thread(target=work, daemon=True).start()
app = flask_app.create_app(dataclasses.replace(receiver, handle=enqueue, status=202))
