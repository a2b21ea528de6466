import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import express from 'express';
import { expressHandler, fetchHandler, receiver } from './hookwax.ts';

const vectors = JSON.parse(readFileSync(new URL('../vectors.json', import.meta.url), 'utf8'));

function memoryStore(entries = new Map()) {
  return {
    async add(key, value) {
      if (entries.has(key)) return entries.get(key);
      entries.set(key, value);
      return null;
    },
    async replace(key, expected, value, seconds) {
      if (entries.get(key) !== expected) return;
      if (seconds === 0) entries.delete(key);
      else entries.set(key, value);
    },
  };
}

const store = memoryStore();
const brokenStore = { ...store, add: () => Promise.reject(new Error('down')) };

async function send(vector) {
  let work = 'none';
  const failure = new Error('the work failed');
  const options = {
    secrets: vectors.secrets,
    now: () => vectors.now,
    store: vector.store_down ? brokenStore : store,
  };
  const receive = receiver(options, async () => {
    work = vector.work === 'fails' ? 'fails' : 'runs';
    if (work === 'fails') throw failure;
    if (vector.meanwhile) await send(vector.meanwhile);
  });
  const headers = {};
  for (const [name, value] of vector.headers) (headers[name] ??= []).push(value);
  const body = vector.body_base64 ? Buffer.from(vector.body_base64, 'base64') : Buffer.from(vector.body);
  const answer = receive({ secure: vector.secure ?? true, method: 'POST', path: vector.path, headers, body });

  if (vector.work === 'fails') return assert.rejects(answer, failure);
  const { status, headers: answerHeaders, body: answerBody } = await answer;
  const json = JSON.parse(answerBody);
  assert.deepEqual([status, json.check, work], [vector.status, vector.check, vector.work]);
  assert.equal(answerHeaders['Idempotent-Replayed'] === 'true', vector.replayed ?? false);
  assert.equal('Retry-After' in answerHeaders, status === 503);
  if (status === 200) assert.deepEqual(json, { status: 'accepted', event_id: headers['idempotency-key'][0] });
}

for (const vector of vectors.requests) test(vector.name, () => send(vector));

test('an unset or empty secret is refused at the start', () => {
  for (const secrets of [[], [''], ['good', undefined]]) {
    assert.throws(() => receiver({ secrets, store }, () => {}), /unset or empty/);
  }
});

test('behind a proxy that rewrites paths, the public path is the signed one', async () => {
  const valid = vectors.requests.find((vector) => vector.name === 'a valid request');
  const options = {
    secrets: vectors.secrets,
    now: () => vectors.now,
    store: memoryStore(),
    publicPath: valid.path,
  };
  const headers = Object.fromEntries(valid.headers);
  const request = { secure: true, method: 'POST', path: '/inner', headers, body: Buffer.from(valid.body) };
  assert.equal((await receiver(options, () => {})(request)).status, 200);
});

test('X-Forwarded-Proto counts only from a proxy that is trusted', async () => {
  const valid = vectors.requests.find((vector) => vector.name === 'a valid request');
  const headers = [...valid.headers, ['X-Forwarded-Proto', 'https']];
  const status = async (trustProxy) => {
    const options = { secrets: vectors.secrets, now: () => vectors.now, store: memoryStore(), trustProxy };
    const request = new Request(`http://localhost${valid.path}`, {
      method: 'POST',
      headers,
      body: valid.body,
    });
    return (await fetchHandler(options, () => {})(request)).status;
  };
  assert.deepEqual([await status(false), await status(true)], [403, 200]);
});

test('a JSON parser that ran first is an error at once', async (context) => {
  const app = express().set('env', 'test').use(express.json());
  app.use(expressHandler({ secrets: ['secret'], store }, () => {}));
  const server = app.listen(0, '127.0.0.1');
  context.after(() => server.close());
  await once(server, 'listening');
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{}' };
  const response = await fetch(`http://127.0.0.1:${server.address().port}`, request);
  assert.equal(response.status, 500);
  assert.match(await response.text(), /raw body needed/);
});
