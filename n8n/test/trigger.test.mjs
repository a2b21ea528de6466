import assert from 'node:assert/strict';
import { test } from 'node:test';

import { until } from './support/process.mjs';
import { signed } from './support/receiver.mjs';
import { hookwax, n8n, PREVIOUS_SECRET, SECRET } from './support/stack.mjs';
import { chain, triggerNode } from './support/workflows.mjs';

const deploy = (parameters) => n8n.deploy(chain(triggerNode(parameters)));

async function received(workflow, count) {
	const runs = await n8n.executions(workflow, count);
	return runs.map((run) => run.json('Trigger')[0].event_id);
}

test('only a fresh, signed, new event starts the workflow', async () => {
	const workflow = await deploy({ source: 'secret', options: { includeRawBody: true } });
	const { url } = workflow;
	const refusal = async ([url, init], changes = {}) => {
		const response = await fetch(url, {
			...init,
			...changes,
			headers: { ...init.headers, ...changes.headers },
		});
		return `${response.status} ${(await response.json()).check}`;
	};
	const data = '{ "n": 7615917337495251231 }';
	const first = signed(`${url}?query=unsigned`, SECRET, 'e1', { data });

	const accepted = await fetch(...first);
	assert.equal(accepted.status, 200);
	assert.deepEqual(await accepted.json(), { status: 'accepted', event_id: 'e1' });
	const again = await fetch(...signed(url, SECRET, 'e1', { data }));
	assert.equal(again.headers.get('idempotent-replayed'), 'true');
	assert.deepEqual(await again.json(), { status: 'accepted', event_id: 'e1' });

	const fresh = () => signed(url, SECRET, 'e2');
	assert.equal(await refusal(first), '401 nonce');
	assert.equal(await refusal(signed(url, 'wrong', 'e2')), '401 signature');
	assert.equal(await refusal(fresh(), { body: `${fresh()[1].body} ` }), '401 signature');
	assert.equal(await refusal(signed(url, SECRET, 'e2', { age: 400 })), '401 timestamp');
	assert.equal(await refusal([url, { method: 'POST' }]), '401 headers');
	assert.equal(
		await refusal(fresh(), { headers: { 'idempotency-key': 'e3' } }),
		'400 idempotency_key',
	);
	assert.equal(await refusal(fresh(), { headers: { 'x-forwarded-proto': 'http' } }), '403 https');
	assert.equal(await refusal(signed(url, SECRET, 'e1')), '422 conflict');
	assert.equal((await fetch(...signed(url, PREVIOUS_SECRET, 'e2'))).status, 200);

	assert.deepEqual(await received(workflow, 2), ['e1', 'e2']);
	assert.equal((await n8n.executions(workflow, 2))[0].json('Trigger')[0].raw_body, first[1].body);
});

test('twenty concurrent copies of an event start one execution', async () => {
	const workflow = await deploy({ source: 'secret' });

	const copies = Array.from({ length: 20 }, () => fetch(...signed(workflow.url, SECRET, 'copy')));
	const answers = await Promise.all(copies);

	const firsts = answers.filter(({ ok, headers }) => ok && !headers.has('idempotent-replayed'));
	assert.equal(firsts.length, 1);
	assert.ok(answers.every(({ status, headers }) => status === 200 || headers.has('retry-after')));
	assert.deepEqual(await received(workflow, 1), ['copy']);
});

test('behind a proxy that rewrites paths, the public path is the signed one', async () => {
	const { url } = await deploy({ source: 'secret', options: { signedPath: '/public' } });

	assert.equal((await fetch(...signed(url, SECRET, 'e1'))).status, 401);
	assert.equal((await fetch(...signed(url, SECRET, 'e1', { path: '/public' }))).status, 200);
});

test('unpublishing pauses the endpoint, and what came meanwhile arrives afterwards', async () => {
	const workflow = await deploy({ eventTypes: 'kept.*' });
	const endpoint = await hookwax.endpointOf(workflow);
	assert.equal(endpoint.require_ack, true);
	assert.equal(endpoint.retry, 'patient');
	assert.ok(endpoint.retry_statuses.includes(404));

	await n8n.unpublish(workflow);
	assert.equal((await hookwax.endpointOf(workflow)).status, 'paused');
	await hookwax.publish('kept.one', 'kept-1');
	await n8n.publish(workflow);

	assert.equal((await hookwax.delivery('kept-1', 'delivered')).endpoint_id, endpoint.id);
	assert.deepEqual(await received(workflow, 1), ['kept-1']);
});

test('listening for a test event uses a temporary endpoint and leaves the real one alone', async () => {
	const workflow = await deploy({ eventTypes: 'listen', options: { partner: 'initech' } });

	await n8n.startByHand(workflow);
	assert.match((await hookwax.endpointOf(workflow, { test: true })).url, /webhook-test/);
	const event = { event_type: 'listen', event_id: 'listen-1', partner: 'initech', data: {} };
	await hookwax.call('POST', '/v1/events', event);

	assert.deepEqual(await received(workflow, 2), ['listen-1', 'listen-1']);
	await until('the test to end', async () => !(await hookwax.endpointOf(workflow, { test: true })));
	assert.equal((await hookwax.endpointOf(workflow)).status, 'active');
});
