// The workflows that ship with the node and use a server.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { withPage } from './support/browser.mjs';
import { startGate } from './support/hookwax.mjs';
import { until } from './support/process.mjs';
import { startReceiver } from './support/receiver.mjs';
import { dir, hookwax, n8n, SECRET } from './support/stack.mjs';
import { shipped } from './support/workflows.mjs';

test('a published invoice reaches n8n, and a partner that was down, once each', async (t) => {
	const partner = await startReceiver(() => 0);
	const gate = await startGate(dir, partner.url, SECRET);
	t.after(() => gate.service.kill());
	const endpoint = await hookwax.addEndpoint(gate.url, 'invoice.paid', {
		secret: SECRET,
		retry: 'patient',
	});
	const receiving = await n8n.deploy(shipped('receive-event'));
	const publishing = await n8n.save(shipped('publish-event'));

	const [first] = (await n8n.runByHand(publishing, 'Start')).json('Publish');
	const [second] = (await n8n.runByHand(publishing, 'Start')).json('Publish');
	await partner.got(1);
	partner.answer = () => 200;

	assert.deepEqual([first.deliveries, first.duplicate, second.duplicate], [2, false, true]);
	await until('the retry', async () => {
		return (await hookwax.list('deliveries', { endpoint: endpoint.id, status: 'delivered' }))[0];
	});
	const runs = await n8n.executions(receiving, 1);
	assert.deepEqual(
		runs.map((run) => run.json('Your work')),
		[[{ summary: 'invoice.paid: INV-1042' }]],
	);
});

test('a dead letter is reported in chat, with its id as plain text', async () => {
	const chat = await startReceiver();
	const alerts = await n8n.deploy(
		shipped('alert-on-dead-letters', { 'https://chat.example': chat.url }),
	);
	const endpoint = await hookwax.addEndpoint((await startReceiver(() => 400)).url, 'alerted');

	await hookwax.publish('alerted', '<!channel>');

	const { body } = await until('the alert', () =>
		chat.requests.find(({ body }) => body.includes(endpoint.id)),
	);
	assert.match(JSON.parse(body).text, /^1 dead letter.*Event &lt;!channel&gt;: .*400/);
	await n8n.unpublish(alerts);
});

test('dead letters are corrected, replayed and discarded through the form', async () => {
	const receiver = await startReceiver(() => 400);
	await hookwax.addEndpoint(receiver.url, 'reviewed');
	const data = '{"n":7615917337495251231,"note":"{{ 6 * 7 }} $& </textarea>"}';
	for (const id of ['<b>fix</b>', 'review-latest']) {
		await hookwax.call(
			'POST',
			'/v1/events',
			`{"event_type":"reviewed","event_id":"${id}","data":${data}}`,
		);
		await hookwax.delivery(id, 'dead');
	}
	receiver.answer = () => 200;
	const definition = shipped('review-dead-letter');
	const login = { user: 'operator', password: 'only-for-tests' };
	const form = definition.nodes.find(({ name }) => name === 'Open the form');
	form.credentials = await n8n.credential('httpBasicAuth', login);
	const { url } = await n8n.deploy(definition);
	assert.equal((await fetch(url)).status, 401);

	const userAgent = 'Mozilla/5.0 (X11; Linux x86_64) Chrome/140.0.0.0 Safari/537.36';
	await withPage(
		{ httpCredentials: { username: login.user, password: login.password }, userAgent },
		async (page) => {
			const find = async (id, shown) => {
				await page.goto(url);
				await page.getByLabel('Event ID').fill(id);
				await page.getByRole('button', { name: 'Find' }).click();
				await page.getByText(shown).first().waitFor();
			};
			const act = async (action, shown) => {
				await page.getByRole('combobox').selectOption(action);
				await page.getByRole('button', { name: 'Go' }).click();
				await page.getByText(shown).first().waitFor();
			};

			await find('unknown', 'There is nothing to review');
			await find('', 'Event review-latest');
			await act('Discard', 'now discarded');
			await find('<b>fix</b>', 'Event <b>fix</b>');
			assert.equal(await page.getByLabel('Data').inputValue(), data);
			await page.getByLabel('Data').fill(data.replace('note', 'fixed'));
			await act('Replay with this data', 'The delivery is now');
		},
	);

	await hookwax.delivery('<b>fix</b>', 'delivered');
	assert.ok(receiver.requests.at(-1).body.endsWith(`"data":${data.replace('note', 'fixed')}}`));
});
