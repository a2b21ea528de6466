// What must hold on every page, each filled with strangers' text.

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { button, confirm, sees, start } from '../support/world.js';

const AXE = await readFile(new URL(import.meta.resolve('axe-core/axe.min.js')), 'utf8');
const HOSTILE = `"'></textarea></title></pre><img/src=x/id=injected>`;
const { api, receiver, scene, visitor, signedIn, portal } = await start();
const mock = await receiver(400, HOSTILE, { 'content-type': 'text/html', 'x-request-id': HOSTILE });
const { endpoint, delivery } = await scene(HOSTILE, mock, {
  id: HOSTILE,
  data: JSON.stringify({ [HOSTILE]: HOSTILE }),
  endpoint: { url: `${mock.url}/?${HOSTILE}`, description: HOSTILE },
});
await api('PUT', 'event-types/invoice.paid', { description: HOSTILE, example: { text: HOSTILE } });
await api('POST', 'keys', { name: HOSTILE, partner: HOSTILE });
await api('POST', 'portal-links', { partner: HOSTILE });
const quoted = encodeURIComponent(HOSTILE);

/** Axe's serious and critical findings: by all its rules, or by those named. */
function findings(page, runOnly) {
  return page.evaluate(async (runOnly) => {
    const { violations } = await window.axe.run({
      runOnly,
      resultTypes: ['violations'],
      preload: false,
    });
    const grave = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
    return grave.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
  }, runOnly);
}

async function inspect(page, { hostile = true } = {}) {
  await page.waitForLoadState();
  assert.equal(await page.locator('#injected').count(), 0);
  if (hostile) assert.ok((await page.locator('main').textContent()).includes(HOSTILE));
  // Only calls are many enough to slow the run, and one is like the next.
  await page.$$eval('details:not(.calls *), .calls > :first-child', (all) =>
    all.forEach((it) => (it.open = true)),
  );
  await page.evaluate(AXE);
  await page.emulateMedia({ colorScheme: 'light' });
  await page.setViewportSize({ width: 1280, height: 800 });
  assert.deepEqual(await findings(page), []);
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.setViewportSize({ width: 375, height: 800 });
  assert.deepEqual(await findings(page, ['color-contrast']), []);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
}

async function tour(t, page, paths, options) {
  for (const path of paths) {
    await t.test(path.replace(/[?%].*/, '').replace(/(ep|dlv)_\w+/, 'ID'), async () => {
      const headers = (await page.goto(path)).headers();
      assert.match(
        headers['content-security-policy'],
        /^default-src 'none';.*frame-ancestors 'none'/,
      );
      assert.doesNotMatch(headers['content-security-policy'], /unsafe-/);
      assert.equal(headers['cache-control'], 'no-store');
      await inspect(page, options);
    });
  }
}

test('the dashboard', async (t) => {
  const page = await signedIn(t);
  // Stops the live regions, which would otherwise change under axe.
  await page.route('**', (route) =>
    route.request().resourceType() === 'fetch' ? undefined : route.continue(),
  );
  await tour(t, page, [
    '/',
    '/events',
    `/event?id=${quoted}&partner=${quoted}`,
    `/deliveries?status=dead&endpoint=${endpoint.id}&cause=rejected&partner=${quoted}`,
    `/deliveries/${delivery.id}`,
    `/deliveries/${delivery.id}/edit`,
    `/deliveries/bulk?act=discard&event_id=${quoted}`,
    '/dead-letters',
    '/endpoints',
    `/endpoints/${endpoint.id}`,
    `/endpoints/${endpoint.id}/edit`,
    '/event-types',
    '/event-types/edit?name=invoice.paid',
    '/keys',
    '/portal-links',
    '/audit',
    `/search?q=not${quoted}`,
    `/event?id=${quoted}`,
  ]);
  await tour(t, page, ['/endpoints/new', '/nodes', '/reference'], { hostile: false });

  await t.test('a difference', async () => {
    await page.goto(`/deliveries/${delivery.id}/edit`);
    await page.locator('textarea').fill(JSON.stringify([HOSTILE]));
    await button(page, 'Review changes').click();
    await sees(page, 'Keep editing');
    await inspect(page);
  });
  await t.test('a dialog, and a new secret', async () => {
    await page.goto(`/endpoints/${endpoint.id}`);
    await button(page, 'Rotate secret').click();
    await inspect(page);
    await button(page, 'Rotate').click();
    await sees(page, 'Copy the signing secret');
    await inspect(page);
  });
  await t.test('a conformance check', async () => {
    await page.goto(`/endpoints/${endpoint.id}`);
    await confirm(page, 'Run check', 'Run');
    await sees(page, 'The receiver failed');
    await inspect(page);
  });
});

test('the portal', async (t) => {
  await tour(t, await portal(t, HOSTILE), ['/dead-letters']);
});

test('the pages before signing in', async (t) => {
  await tour(t, await visitor(t), [`/sign-in?next=${quoted}`, `/enter/${quoted}`, '/nowhere'], {
    hostile: false,
  });
});
