import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { until } from './support/process.mjs';
import { signed, startReceiver } from './support/receiver.mjs';
import { hookwax, n8n, SECRET } from './support/stack.mjs';
import { chain, hookwaxNode, node, pipeline, shipped, triggerNode } from './support/workflows.mjs';

const OUTAGE_MS = 30_000;

test('a kill of n8n loses no event and repeats none, in either direction', async () => {
	const listener = await n8n.deploy(chain(triggerNode({ eventTypes: 'restart' })));
	const direct = await n8n.deploy(chain(triggerNode({ source: 'secret' })));
	const before = ['before-1', 'before-2', 'before-3', 'before-4'];
	await Promise.all(before.slice(1).map((id) => fetch(...signed(direct.url, SECRET, id))));
	await fetch(...signed(direct.url, SECRET, before[0]));
	await n8n.executions(direct, before.length);

	// This execution has published, and hangs in its last node when n8n dies.
	const stall = await startReceiver(() => new Promise(() => {}));
	const sender = await n8n.deploy(
		pipeline(
			node('Shuffle', 'sort', 1, { type: 'random' }),
			hookwaxNode({ eventType: 'crash' }),
			node('Stall', 'httpRequest', 4.2, { url: stall.url }, { executeOnce: true }),
		),
	);
	const crashed = await n8n.call(sender, [{ n: 1 }, { n: 1 }, { n: 2 }, { n: 3 }, { n: 4 }]);
	await stall.got(1);

	await n8n.service.kill();
	await hookwax.publish('restart', 'while-down');
	const missed = await until('a failed attempt', async () => {
		const [delivery] = await hookwax.list('deliveries', { event_id: 'while-down' });
		return delivery.attempt_count > 0 && delivery;
	});
	stall.answer = () => 200;
	await n8n.start();
	// After a slow start the next retry could be minutes away, so make it due now.
	await hookwax.call('POST', `/v1/deliveries/${missed.id}/replay`);

	assert.equal(missed.status, 'pending');
	await hookwax.delivery('while-down', 'delivered');
	assert.equal((await n8n.executions(listener, 1)).length, 1);
	for (const id of before) {
		const answer = await fetch(...signed(direct.url, SECRET, id));
		assert.equal(answer.headers.get('idempotent-replayed'), 'true', id);
	}
	assert.equal((await n8n.finished(crashed)).status, 'crashed');
	const retried = await n8n.retry(crashed);
	assert.deepEqual(
		retried.json('Hookwax').map(({ duplicate }) => duplicate),
		Array(5).fill(true),
	);
});

test('publishing outlasts 30 seconds without Hookwax, and giving up is reported', async () => {
	const receiver = await startReceiver();
	await hookwax.addEndpoint(receiver.url, 'outage');
	const chat = await startReceiver();
	const reporter = await n8n.deploy(
		shipped('report-failed-publishing', { 'https://chat.example': chat.url }),
	);
	const patient = await n8n.deploy(pipeline(hookwaxNode({ eventType: 'outage' })));
	const hasty = pipeline(hookwaxNode({ eventType: 'outage', options: { retrySeconds: 1 } }));
	hasty.settings.errorWorkflow = reporter.id;
	const deployed = await n8n.deploy(hasty);

	await hookwax.service.kill();
	const outage = sleep(OUTAGE_MS);
	const waiting = await n8n.call(patient, [{}, {}]);
	const failed = await n8n.run(deployed);
	await outage;
	await hookwax.service.start();

	assert.equal((await n8n.finished(waiting)).status, 'success');
	const [report] = await chat.got(1);
	assert.match(
		JSON.parse(report.body).text,
		/failed in "Hookwax": No answer from Hookwax.*ECONNREFUSED/,
	);
	assert.ok(!failed.stored.includes(hookwax.key));
	assert.equal((await n8n.retry(failed.id)).status, 'success');
	await until('three events', () => receiver.ids().size === 3);
});
