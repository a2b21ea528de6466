// Slow work: commit the event to a table, answer 202, and process it afterwards.
// WEBHOOK_SECRETS=... DATABASE_URL=postgres://... ALLOW_HTTP=1 node examples/inbox.ts
import { setTimeout } from 'node:timers/promises';
import express from 'express';
import pg from 'pg';
import { expressHandler } from '../hookwax.ts';
import { options, port } from './options.ts';

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL }).on('error', console.error);
await pool.query(`
  CREATE TABLE IF NOT EXISTS inbox (
    event_id text PRIMARY KEY,
    body bytea NOT NULL,
    due timestamptz DEFAULT now() -- null once it is done
  );
  CREATE INDEX IF NOT EXISTS inbox_due ON inbox (due) WHERE due IS NOT NULL`);

const enqueue = expressHandler({ ...options, status: 202 }, async (event, { body }) => {
  await pool.query('INSERT INTO inbox VALUES ($1, $2) ON CONFLICT DO NOTHING', [event.event_id, body]);
});
express().set('trust proxy', 'loopback').post('/webhooks', enqueue).listen(port, '127.0.0.1');

async function processNext(): Promise<boolean> {
  // Taking an event puts it off, so one that fails or crashes comes back later and blocks no other.
  const { rows } = await pool.query<{ event_id: string; body: Buffer }>(`
    UPDATE inbox SET due = now() + interval '10 minutes'
    WHERE event_id = (SELECT event_id FROM inbox WHERE due <= now() ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING event_id, body`);
  const [event] = rows;
  if (!event) return false;
  console.log('handled', event.event_id);
  // For exactly once, run this in the same transaction as the work's own writes.
  await pool.query('UPDATE inbox SET due = NULL WHERE event_id = $1', [event.event_id]);
  return true;
}

for (;;) {
  if (!(await processNext().catch(console.error))) await setTimeout(1000);
}
