// A server, a receiver and a browser for one test file.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { launchChromium, runHookwax } from './programs.js';

export const KEY = 'key-of-the-browser-tests';
const PATIENCE_MS = 60_000;

/** Serves on a free loopback port until the file's tests end. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

export async function eventually(what, probe) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(50)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`waited in vain for ${what}`);
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const link = (page, name) => page.getByRole('link', { name, exact: true }).first();
export const field = (page, name) =>
  page.getByLabel(name, { exact: true }).filter({ visible: true });
export const sees = (page, words) =>
  page.locator('main').getByText(words).filter({ visible: true }).first().waitFor();

/** Not by sight, since a notice hides itself after a while. */
export const told = (page, words) =>
  page.locator('.toast', { hasText: words }).waitFor({ state: 'attached' });

/** Opens a dialog with one button, and sends its form with another. */
export async function confirm(page, opener, verb, fields = {}) {
  await button(page, opener).click();
  const dialog = page.getByRole('dialog');
  for (const [name, value] of Object.entries(fields)) await field(dialog, name).fill(value);
  await button(dialog, verb).click();
}

export async function start(flags = []) {
  const folder = await mkdtemp(join(tmpdir(), 'hookwax-browser-'));
  const settings = ['--dev', '--listen=127.0.0.1:0', '--disk-reserve=1MiB', `--api-key=${KEY}`];
  const server = await runHookwax(
    ['serve', ...settings, `--data-dir=${folder}`, ...flags],
    /is listening on (\S+)\n/,
  );
  after(async () => {
    await server.stop();
    await rm(folder, { recursive: true });
  });
  const browser = await launchChromium();
  after(() => browser.close());
  const url = server.found;

  async function api(method, path, body) {
    const headers = { authorization: `Bearer ${KEY}`, 'content-type': 'application/json' };
    const json = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: json });
    const answer = await response.text();
    assert.ok(response.ok, answer);
    return answer && JSON.parse(answer);
  }

  /** A mock that keeps what it gets, and answers with its current `status` and `answer`. */
  async function receiver(status = 200, answer = 'ok', headers = { 'x-request-id': 'req-77' }) {
    const mock = { status, answer, requests: [] };
    mock.url = await listen(async (request, response) => {
      mock.requests.push({ headers: request.headers, body: await text(request) });
      response.writeHead(mock.status, headers).end(mock.answer);
    });
    return mock;
  }

  /** An endpoint of its own partner, with one event whose delivery has been tried. */
  async function scene(
    partner,
    mock,
    { endpoint: more, data = '{"n":1}', id = `${partner}-1` } = {},
  ) {
    const endpoint = await api('POST', 'endpoints', {
      url: mock.url,
      partner,
      name: partner,
      ...more,
    });
    const head = JSON.stringify({ event_id: id, event_type: 'invoice.paid', partner });
    await api('POST', 'events', `${head.slice(0, -1)},"data":${data}}`);
    const tried = async () => (await deliveries(endpoint)).find((it) => it.attempt_count > 0);
    return { endpoint, delivery: await eventually('an attempt', tried) };
  }

  const deliveries = async (endpoint, status) =>
    (await api('GET', `deliveries?endpoint=${endpoint.id}${status ? `&status=${status}` : ''}`))
      .items;

  /** A fresh browser profile. A script error, a breach of policy or an outside request fails its test. */
  async function visitor(t, options = {}) {
    const context = await browser.newContext({ baseURL: url, ...options });
    const page = await context.newPage();
    context.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on(
      'console',
      (line) => /Content Security Policy/.test(line.text()) && faults.push(line.text()),
    );
    page.on('request', (it) => new URL(it.url()).hostname === '127.0.0.1' || faults.push(it.url()));
    t.after(async () => {
      await context.close();
      assert.deepEqual(faults, []);
    });
    return page;
  }

  async function signedIn(t, { key = KEY, at = url, ...options } = {}) {
    const page = await visitor(t, options);
    await page.goto(`${at}/`);
    await field(page, 'API key').fill(key);
    await button(page, 'Sign in').click();
    await page.waitForURL(`${at}/`);
    return page;
  }

  async function enter(t, address) {
    const page = await visitor(t);
    await page.goto(address);
    await button(page, 'Continue').click();
    await page.waitForURL((it) => !it.pathname.includes('/enter/'));
    return page;
  }

  const portal = async (t, partner) =>
    enter(t, (await api('POST', 'portal-links', { partner })).url);

  return { url, api, receiver, scene, deliveries, visitor, signedIn, enter, portal };
}

/** Sends a form as the page itself would, for what the page offers no button. */
export function submit(page, path, fields = {}) {
  const send = async ([path, fields]) =>
    (await fetch(path, { method: 'POST', body: new URLSearchParams(fields) })).status;
  return page.evaluate(send, [path, fields]);
}
