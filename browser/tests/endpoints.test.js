// Setting up and looking after endpoints and event types.

import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { button, confirm, field, link, sees, start, told } from '../support/world.js';

const { api, receiver, scene, signedIn } = await start();

function assertSignedWith(secret, { headers, body }) {
  const signed = ['POST', '/', headers['x-timestamp'], headers['x-nonce'], body].join('\n');
  assert.equal(headers['x-signature'], createHmac('sha256', secret).update(signed).digest('hex'));
}

test('an endpoint is added, tested, rotated, paused and deleted, all on record', async (t) => {
  const [mock, page] = [await receiver(), await signedIn(t)];
  await link(page, 'Add an endpoint').click();
  await field(page, 'URL').fill('not a URL');
  await field(page, 'Name').fill('Billing');
  await button(page, 'Add endpoint').click();
  await page.locator('#url[aria-invalid]').fill(mock.url);
  await button(page, 'Add endpoint').click();

  async function testWithShownSecret() {
    const secret = await page.locator('#once').textContent();
    await link(page, 'Go to the endpoint').click();
    await confirm(page, 'Send a test', 'Send');
    await sees(page, 'HTTP 200');
    assertSignedWith(secret, mock.requests.at(-1));
    await link(page, 'Billing').click();
    return secret;
  }
  const first = await testWithShownSecret();
  await confirm(page, 'Rotate secret', 'Rotate');
  assert.notEqual(await testWithShownSecret(), first);

  await button(page, 'Pause').click();
  await button(page, 'Resume').click();
  await told(page, 'Resumed');
  await confirm(page, 'Delete endpoint', 'Delete');
  await sees(page, 'No endpoints yet');
  await link(page, 'Audit log').click();
  for (const action of ['create', 'rotate', 'pause', 'resume', 'delete'])
    await sees(page, `endpoint.${action}`);
});

test('an edit changes what was typed and keeps all else, hidden credentials too', async (t) => {
  const mock = await receiver();
  const settings = {
    headers: { 'x-token': 'kept-in-secret' },
    retry: { max_attempts: 3, base_ms: 10, cap_ms: 20, jitter_ms: 0 },
    signing: ['hookwax', 'standard'],
    event_types: ['invoice.*', 'order.created'],
    retry_statuses: [404],
    breaker: false,
    rate_limit: 20.5,
  };
  const path = `endpoints/${(await scene('kept', mock, { endpoint: settings })).endpoint.id}`;
  const before = await api('GET', path);
  const page = await signedIn(t);
  assert.doesNotMatch(await (await page.goto(`/${path}/edit`)).text(), /kept-in-secret/);
  await field(page, 'Name').fill('Renamed');
  await button(page, 'Save changes').click();
  await told(page, 'Saved');
  assert.deepEqual(
    { ...(await api('GET', path)), updated_at: 0 },
    { ...before, name: 'Renamed', updated_at: 0 },
  );
  await confirm(page, 'Send a test', 'Send');
  await sees(page, 'HTTP 200');
  assert.equal(mock.requests[1].headers['x-token'], 'kept-in-secret');
});

test('past events are sent, the guide is downloaded, and a careless receiver fails the check', async (t) => {
  const mock = await receiver();
  await api('POST', 'events', { event_type: 'a.b', partner: 'late', data: 1 });
  const { endpoint } = await scene('late', mock);
  const page = await signedIn(t);
  await page.goto(`/endpoints/${endpoint.id}`);
  await confirm(page, 'Send past events', 'Send them', { 'From (UTC)': '2020-01-01T00:00' });
  await told(page, 'Added 1 delivery.');
  await page.waitForLoadState();
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    confirm(page, 'Download guide', 'Download'),
  ]);
  const guide = await text(await download.createReadStream());
  assert.ok(guide.includes('X-Signature') && !guide.includes(endpoint.secret));
  await page.keyboard.press('Escape');
  await confirm(page, 'Run check', 'Run');
  await sees(page, 'The receiver failed');
});

test('an event type is added with its example, and deleted', async (t) => {
  const page = await signedIn(t);
  await page.goto('/event-types/edit');
  await field(page, 'Name').fill('order.lost');
  await page.locator('[name=example]').fill('{"order": 7}');
  await button(page, 'Save').click();
  await page.getByText('order.lost').click();
  assert.deepEqual((await api('GET', 'event-types/order.lost')).example, { order: 7 });
  await link(page, 'Edit').click();
  await confirm(page, 'Delete', 'Delete');
  await sees(page, 'The catalogue is empty');
});
