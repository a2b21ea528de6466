// From "we never got it" to a delivered event.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { button, eventually, field, link, sees, start, told } from '../support/world.js';

const { api, receiver, scene, deliveries, signedIn } = await start();
const EXACT = `{"z":12345678901234567890.10,"a":"it's $HOME"}`;

test('a search leads to the attempt, the exact payload and a curl command that repeats it', async (t) => {
  const mock = await receiver(422, '{"error":"no such customer"}');
  await scene('found', mock, { data: EXACT });
  const page = await signedIn(t, { permissions: ['clipboard-read', 'clipboard-write'] });
  await page.keyboard.press('/');
  await page.keyboard.type('found-1\n');
  const [first] = mock.requests;
  for (const words of ['no such customer', 'req-77', first.headers['x-signature']])
    await sees(page, words);
  assert.equal(
    await page.locator('#data').textContent(),
    `{\n  "z": 12345678901234567890.10,\n  "a": "it's $HOME"\n}`,
  );

  await page.waitForLoadState();
  await button(page, 'Copy as curl').click();
  const command = await eventually('the copy', () =>
    page.evaluate(() => navigator.clipboard.readText()),
  );
  await promisify(execFile)('sh', ['-c', command], { env: { PATH: process.env.PATH } });
  assert.equal(mock.requests[1].body, first.body);
  assert.equal(mock.requests[1].headers['x-signature'], first.headers['x-signature']);
});

test('filters are in the address, and a bad one is explained', async (t) => {
  const mock = await receiver();
  await Promise.all([scene('left', mock), scene('right', mock)]);
  const page = await signedIn(t);
  await page.goto('/events');
  await field(page, 'Partner').fill('left');
  await field(page, 'From (UTC)').fill('2020-01-01T00:00');
  await button(page, 'Filter').click();
  await page.waitForURL('/events?partner=left&since=2020-01-01T00%3A00');
  assert.deepEqual(await page.locator('tbody code').allTextContents(), ['left-1']);
  await page.goto('/events?until=2020-01-01T00:00');
  await sees(page, 'Nothing matches');
  assert.equal((await page.goto('/events?since=yesterday')).status(), 400);
  await sees(page, 'since:');
});

test('a waiting delivery says when and why, and its page follows it', async (t) => {
  const mock = await receiver(503, 'later', { 'retry-after': '3600' });
  const { delivery } = await scene('waiting', mock);
  const page = await signedIn(t);
  await page.goto(`/deliveries/${delivery.id}`);
  await sees(page, /Next try in \d+ min/);
  mock.status = 200;
  await api('POST', `deliveries/${delivery.id}/replay`, {});
  await sees(page, 'HTTP 200');
});

test('a dead letter is edited, shown as a difference, and replayed', async (t) => {
  const mock = await receiver(422);
  const { delivery } = await scene('edited', mock, { data: '{"sum":1.10,"currency":"euro"}' });
  const page = await signedIn(t);
  await page.goto(`/deliveries/${delivery.id}`);
  await link(page, 'Edit data').click();
  const data = page.locator('textarea');
  await data.fill('{"sum":');
  await button(page, 'Review changes').click();
  await sees(page, 'data: not valid JSON');
  await data.fill('{"sum": 1.10, "currency": "EUR"}');
  await button(page, 'Review changes').click();
  assert.equal(await page.locator('del').textContent(), '  "currency": "euro"\n');
  assert.equal(await page.locator('ins').textContent(), '  "currency": "EUR"\n');
  assert.equal(mock.requests.length, 1);
  mock.status = 200;
  await button(page, 'Replay with these changes').click();
  await sees(page, 'HTTP 200');
  await sees(page, 'Corrected from the original');
  assert.ok(mock.requests[1].body.endsWith('"data":{"sum":1.10,"currency":"EUR"}}'));
});

test('dead letters are grouped by cause, and replayed by tick or by group', async (t) => {
  const mock = await receiver(404);
  const { endpoint } = await scene('grouped', mock);
  mock.status = 400;
  await api('POST', 'events', Array(4).fill({ event_type: 'a.b', partner: 'grouped', data: 1 }));
  const has = (count, status) =>
    eventually(status, async () => (await deliveries(endpoint, status)).length === count);
  await has(5, 'dead');
  mock.status = 200;
  const page = await signedIn(t);
  const groups = `/dead-letters?endpoint=${endpoint.id}`;
  await page.goto(groups);
  assert.deepEqual(await page.locator('.groups h2').allTextContents(), [
    'The receiver rejected the event',
    'Nothing listens at this path',
  ]);
  await link(page, 'Inspect').click();
  const [first, second] = [0, 1].map((at) => page.locator('[name=id]').nth(at));
  await first.check();
  await second.check();
  // A colleague is quicker with one of them.
  await api('POST', `deliveries/${await second.getAttribute('value')}/discard`);
  await button(page, 'Replay selected').click();
  await told(page, 'Replayed 1 delivery.');
  await page.goto(groups);
  await link(page, 'Replay').click();
  await button(page, 'Replay 2 dead letters').click();
  await sees(page, 'Done. 2 replayed.');
  await has(3, 'delivered');
  await has(1, 'discarded');
  await has(1, 'dead');
});

test('a large discard goes in steps, and the count over many endpoints follows at once', async (t) => {
  const mock = await receiver(503, 'later', { 'retry-after': '3600' });
  const add = () => api('POST', 'endpoints', { url: mock.url, partner: 'many', rate_limit: 0.1 });
  await Promise.all(Array.from({ length: 201 }, add));
  await api('POST', 'events', Array(5).fill({ event_type: 'a.b', partner: 'many', data: 1 }));
  const page = await signedIn(t);
  const waiting = page.getByRole('link', { name: 'Waiting to be delivered' }).locator('strong');
  assert.equal(await waiting.textContent(), '1,005');
  await page.goto('/deliveries?status=pending&partner=many');
  await link(page, 'Discard all matching').click();
  await page.waitForURL(/bulk/);
  let steps = 0;
  page.on('request', (request) => (steps += request.method() === 'POST'));
  await button(page, 'Discard at least 500 deliveries').click();
  await sees(page, 'Done. 1,005 discarded.');
  assert.equal(steps, 2);
  await page.goto('/');
  assert.equal(await waiting.textContent(), '0');
});
