// A partner sees and mends its own webhooks, and nothing else.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  button,
  confirm,
  eventually,
  field,
  link,
  sees,
  start,
  submit,
  told,
} from '../support/world.js';

const { api, receiver, scene, signedIn, enter, portal } = await start();
const [mock, rivalMock] = [await receiver(400), await receiver(400)];
const own = await scene('acme', mock);
const rival = await scene('rival', rivalMock);
const statusOf = (page, path) => page.evaluate(async (path) => (await fetch(path)).status, path);

test('a partner replays, tests, renames and rotates', async (t) => {
  const mended = await receiver(400);
  await scene('mender', mended);
  const page = await portal(t, 'mender');
  mended.status = 200;
  await link(page, 'Dead letters').click();
  await link(page, 'Replay all').click();
  await button(page, 'Replay 1 dead letter').click();
  await sees(page, 'Done. 1 replayed.');
  await eventually('the replay', () => mended.requests.length === 2);
  await link(page, 'Endpoints').click();
  await link(page, 'mender').click();
  await link(page, 'Edit').click();
  await field(page, 'Name').fill('Mended');
  await button(page, 'Save changes').click();
  await told(page, 'Saved');
  await confirm(page, 'Send a test', 'Send');
  await sees(page, 'HTTP 200');
  await link(page, 'Mended').click();
  await confirm(page, 'Rotate secret', 'Rotate');
  assert.match(await page.locator('#once').textContent(), /^whsec_/);
});

test('a partner cannot add a private address, even one that the operator may use', async (t) => {
  const page = await portal(t, 'acme');
  await page.goto('/endpoints/new');
  await field(page, 'URL').fill(mock.url);
  await button(page, 'Add endpoint').click();
  await sees(page, 'must use https and lead to a public address');
});

test("another partner's ids lead nowhere", async (t) => {
  const page = await portal(t, 'acme');
  const reads = ({ endpoint, delivery }) => [
    ...['', '/edit', '/guide'].map((rest) => `/endpoints/${endpoint.id}${rest}`),
    `/deliveries/${delivery.id}`,
    `/event?id=${delivery.event_id}`,
    `/dead-letters?endpoint=${endpoint.id}`,
    `/search?q=${delivery.id}`,
  ];
  for (const path of reads(own)) assert.equal(await statusOf(page, path), 200, path);
  for (const path of reads(rival)) assert.equal(await statusOf(page, path), 404, path);
  for (const path of ['/events?', '/deliveries?', '/endpoints?', '/event?id=rival-1&']) {
    assert.equal(await statusOf(page, `${path}partner=rival`), 403, path);
  }
  const { endpoint, delivery } = rival;
  const lists = ['/', '/events', '/deliveries', '/dead-letters', '/endpoints'];
  for (const path of lists) {
    assert.ok(!(await (await page.goto(path)).text()).includes(endpoint.id), path);
  }
  for (const path of [
    ...lists,
    `/deliveries?endpoint=${endpoint.id}`,
    `/deliveries/bulk?act=replay&endpoint=${endpoint.id}`,
  ]) {
    assert.doesNotMatch(await (await page.goto(path)).text(), /rival/, path);
  }

  const forms = { edit: { url: mock.url }, backfill: { since: '2020-01-01T00:00' } };
  for (const action of [
    'edit',
    'pause',
    'resume',
    'test',
    'rotate',
    'backfill',
    'check',
    'delete',
  ]) {
    assert.equal(
      await submit(page, `/endpoints/${endpoint.id}/${action}`, forms[action]),
      404,
      action,
    );
  }
  for (const act of ['replay', 'discard']) {
    assert.equal(await submit(page, `/deliveries/${delivery.id}`, { act }), 404);
    assert.equal(await submit(page, '/deliveries', { act, id: delivery.id }), 404);
    await submit(page, '/deliveries/bulk', { act, endpoint: endpoint.id });
  }
  const { status, attempt_count } = await api('GET', `deliveries/${delivery.id}`);
  assert.deepEqual([status, attempt_count, rivalMock.requests.length], ['dead', 1, 1]);
});

test("a partner cannot edit a payload or reach the server's pages", async (t) => {
  const page = await portal(t, 'acme');
  const path = `/deliveries/${own.delivery.id}`;
  await page.goto(path);
  await button(page, 'Replay').waitFor();
  assert.equal(await link(page, 'Edit data').count(), 0);
  assert.equal(await submit(page, `${path}/edit`, { step: 'replay', data: '{"n":2}' }), 403);
  assert.equal((await api('GET', path.slice(1))).corrected, false);
  for (const closed of [`${path}/edit`, '/keys', '/portal-links', '/audit', '/nodes']) {
    assert.equal(await statusOf(page, closed), 403, closed);
  }
  for (const closed of ['/keys', '/portal-links', '/event-types/edit']) {
    assert.equal(await submit(page, closed, { name: 'mine', partner: 'acme' }), 403, closed);
  }
});

async function assertShutOut(t, page, address) {
  await eventually('the sign-in page', async () =>
    (await page.request.get('/')).url().endsWith('/sign-in'),
  );
  await sees(await enter(t, address), 'This link has expired, was revoked or was already used');
}

test('a link that is made and revoked in the dashboard ends its sessions', async (t) => {
  const operator = await signedIn(t);
  await operator.goto('/portal-links');
  await confirm(operator, 'Create link', 'Create', { Partner: 'leaver' });
  const address = await operator.locator('#once').textContent();
  const page = await enter(t, address);
  await page.getByText('Webhook portal').waitFor();
  await button(operator.getByRole('row', { name: 'leaver' }), 'Revoke').click();
  await button(operator.getByRole('dialog'), 'Revoke').click();
  await told(operator, 'Revoked');
  await assertShutOut(t, page, address);
});

test('a link that expires ends its sessions', async (t) => {
  const page = await portal(t, 'brief');
  // On a slow machine a short link may be over before it is used, so each try gets longer.
  let [seconds, address] = [1];
  await eventually('a session', async () => {
    await page.context().clearCookies();
    ({ url: address } = await api('POST', 'portal-links', {
      partner: 'brief',
      expires_in_seconds: seconds++,
    }));
    return (await submit(page, '/sign-in', { token: address.split('/').pop() })) === 200;
  });
  await assertShutOut(t, page, address);
});
