// Signing in, what other sites cannot do with a session, and life behind a proxy.

import assert from 'node:assert/strict';
import { request } from 'node:http';
import { test } from 'node:test';
import {
  KEY,
  button,
  confirm,
  field,
  link,
  listen,
  sees,
  start,
  submit,
  told,
} from '../support/world.js';

const PREFIX = '/tools/hooks';
const proxy = await listen((incoming, outgoing) => {
  if (!incoming.url.startsWith(`${PREFIX}/`)) return outgoing.writeHead(404).end();
  const options = {
    method: incoming.method,
    headers: { ...incoming.headers, host: new URL(url).host },
  };
  const relay = (answer) => answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
  incoming.pipe(
    request(url + incoming.url.slice(PREFIX.length), options, relay).on('error', () =>
      outgoing.destroy(),
    ),
  );
});
const { url, api, receiver, scene, visitor, signedIn, enter } = await start([
  `--public-url=${proxy}${PREFIX}`,
]);
const { endpoint } = await scene('acme', await receiver());

test('a key signs in to the page that was asked for, and signing out ends the session', async (t) => {
  const page = await visitor(t);
  await page.goto('/deliveries?status=dead');
  await field(page, 'API key').fill('wrong');
  await button(page, 'Sign in').click();
  await sees(page, 'This key is unknown');
  await field(page, 'API key').fill(KEY);
  await button(page, 'Sign in').click();
  await page.waitForURL('/deliveries?status=dead');
  const [cookie] = await page.context().cookies();
  assert.deepEqual(
    [cookie.httpOnly, cookie.sameSite, cookie.value.includes(KEY)],
    [true, 'Lax', false],
  );
  assert.equal((await page.request.get('/v1/endpoints')).status(), 401);
  await button(page, 'Sign out').click();
  await page.waitForURL('/sign-in');
  await page.context().addCookies([cookie]);
  await page.goto('/');
  assert.equal(page.url(), `${url}/sign-in`);
});

function postKey(origin, next = '') {
  const body = new URLSearchParams({ token: KEY, next });
  return fetch(`${url}/sign-in`, { method: 'POST', headers: { origin }, body, redirect: 'manual' });
}

test('signing in never leads to another site', async () => {
  for (const next of [proxy, proxy.slice('http:'.length), `\\\\${new URL(proxy).host}`]) {
    const { headers } = await postKey(url, next);
    assert.equal(new URL(headers.get('location'), `${url}/sign-in`).origin, url);
  }
});

test('the cookie is Secure where the browser came by HTTPS', async () => {
  const { headers } = await postKey(url.replace('http', 'https'));
  assert.match(headers.get('set-cookie'), /; Secure$/);
});

test('a read key only looks, and its session ends when it is revoked', async (t) => {
  const admin = await signedIn(t);
  await admin.goto('/keys');
  await button(admin, 'Create key').click();
  await field(admin, 'Name').fill('support');
  await admin.locator('[name=scope]').selectOption('read');
  await button(admin, 'Create').click();
  const page = await signedIn(t, { key: await admin.locator('#once').textContent() });
  await page.goto(`/endpoints/${endpoint.id}`);
  assert.deepEqual(await page.locator('main').getByRole('button').allTextContents(), [
    'Download guide',
  ]);
  assert.equal(await submit(page, `/endpoints/${endpoint.id}/pause`), 403);
  await confirm(admin, 'Revoke', 'Revoke');
  await told(admin, 'Revoked');
  assert.match((await page.request.get('/')).url(), /sign-in$/);
});

// Another port is the same site to a cookie, so here SameSite alone would not help.
test('a page of another origin can neither send a form nor frame the dashboard', async (t) => {
  const html = `<iframe src="${url}/"></iframe>
    <form method="post" action="${url}/endpoints/${endpoint.id}/pause"><button>Win</button></form>`;
  const other = await listen((_, response) =>
    response.writeHead(200, { 'content-type': 'text/html' }).end(html),
  );
  // A second tab, since this one is meant to breach the policy.
  const page = await (await signedIn(t)).context().newPage();
  await page.goto(other);
  assert.match(page.frames()[1].url(), /^chrome-error:/);
  await button(page, 'Win').click();
  await sees(page, 'nothing was changed');
  assert.equal((await api('GET', `endpoints/${endpoint.id}`)).status, 'active');
});

test('under a path prefix, every link, form, asset and cookie stays within it', async (t) => {
  const at = proxy + PREFIX;
  const page = await signedIn(t, { at });
  assert.equal((await page.context().cookies())[0].path, PREFIX);
  const missed = [];
  page.on('response', (response) => response.status() >= 400 && missed.push(response.url()));
  for (const path of [
    '',
    'events',
    'event?id=acme-1&partner=acme',
    'reference',
    `endpoints/${endpoint.id}/edit`,
  ]) {
    await page.goto(`${at}/${path}`);
    const targets = await page.$$eval('a, link, img, script, form', (all) =>
      all.map((it) => it.href ?? it.src ?? it.action),
    );
    assert.deepEqual(
      targets.filter((target) => !target.startsWith(`${at}/`)),
      [],
    );
  }
  await button(page, 'Save changes').click();
  await confirm(page, 'Send a test', 'Send');
  await sees(page, 'HTTP 200');
  await link(page, 'Portal links').click();
  await confirm(page, 'Create link', 'Create', { Partner: 'acme' });
  assert.equal((await enter(t, await page.locator('#once').textContent())).url(), `${at}/`);
  assert.deepEqual(missed, []);
});
