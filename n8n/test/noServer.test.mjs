import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startGate } from './support/hookwax.mjs';
import { signature, startReceiver } from './support/receiver.mjs';
import { dir, n8n, SECRET } from './support/stack.mjs';
import { byId, hookwaxNode, node, pipeline, shipped } from './support/workflows.mjs';

async function deploySender(url) {
	const sender = await n8n.deploy(
		shipped('send-without-a-server', {
			'https://partner.example': url,
			'"value": 500,': '"value": 5,',
			webhook_outbox: `outbox_${new URL(url).port}`,
		}),
	);
	const caller = await n8n.deploy(
		pipeline(node('Call', 'executeWorkflow', 1.2, { workflowId: byId(sender.id) })),
	);
	const events = (ids) =>
		ids.map((event_id) => ({ event_id, event_type: 't', data: { note: 'é "q"' } }));
	return { sender, caller, send: (...ids) => n8n.run(caller, events(ids)) };
}

const outcomes = (run) =>
	run
		.json('Record the outcome')
		.map((row) => `${row.event_id} ${row.status} ${row.attempts}`)
		.sort();

test('every item is signed, for the path without its query', async () => {
	const parameters = {
		resource: 'request',
		url: '={{ $json.url }}',
		eventType: 't',
		eventId: '={{ $json.id }}',
	};
	const workflow = await n8n.deploy(
		pipeline(hookwaxNode(parameters, { onError: 'continueRegularOutput' })),
	);
	const url = 'https://partner.example/a b/?q=1';

	const run = await n8n.run(workflow, [
		{ id: 'e1', url },
		{ id: 'e\r\n2', url },
		{ id: 'e3', url: 'x' },
		{ id: 'e4', url },
	]);

	const [first, badId, badUrl, last] = run.json('Hookwax');
	assert.match(badId.error, /visible ASCII/);
	assert.match(badUrl.error, /URL must start with/);
	for (const { event_id, body, ...request } of [first, last]) {
		const headers = Object.fromEntries(new Headers(request.headers));
		assert.equal(headers['x-signature'], signature(SECRET, '/a%20b/', headers, body));
		assert.equal(headers['idempotency-key'], event_id);
		assert.deepEqual(Object.keys(JSON.parse(body)), [
			'event_id',
			'event_type',
			'occurred_at',
			'data',
		]);
	}
	assert.ok(!run.stored.includes(SECRET));
});

test('with no server, each attempt passes the gate, and dead letters are kept and replayed', async (t) => {
	const answers = { fine: [], flaky: [503, 408], refused: [400], down: Array(8).fill(500) };
	const partner = await startReceiver(({ id }) => answers[id].shift() ?? 200);
	const gate = await startGate(dir, partner.url, SECRET);
	t.after(() => gate.service.kill());
	const { sender, send } = await deploySender(gate.url);

	await send('fine', 'flaky', 'refused', 'down');
	await send('fine');
	const [sent] = await n8n.executions(sender, 1);
	const replayed = await n8n.runByHand(sender, 'Replay');

	assert.deepEqual(outcomes(sent), [
		'down dead 8',
		'fine delivered 1',
		'flaky delivered 3',
		'refused dead 1',
	]);
	assert.deepEqual(outcomes(replayed), ['down delivered 1', 'refused delivered 1']);
	assert.equal(new Set(partner.requests.map(({ body }) => body)).size, 4);
});

test('with no server, a broken connection is retried and Retry-After is honoured', async () => {
	const answers = [0, [429, { 'Retry-After': '2' }], 200];
	const partner = await startReceiver(() => answers.shift());
	const { sender, send } = await deploySender(partner.url);

	await send('slow');

	assert.deepEqual(outcomes((await n8n.executions(sender, 1))[0]), ['slow delivered 3']);
	assert.ok(partner.requests[2].at - partner.requests[1].at >= 1990);
});

test('with no server, a repeated event is sent once, and its ID with other data is an error', async () => {
	const partner = await startReceiver(() => 200);
	const { sender, caller, send } = await deploySender(partner.url);

	await send('same', 'same');
	await n8n.run(caller, [{ event_id: 'same', event_type: 't', data: { other: true } }]);

	const [, refused] = await n8n.executions(sender, 2);
	assert.match(refused.stored, /same is already used/);
	assert.equal(partner.requests.length, 1);
});
