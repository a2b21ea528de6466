import assert from 'node:assert/strict';
import { test } from 'node:test';

import { until } from './support/process.mjs';
import { signature, startReceiver } from './support/receiver.mjs';
import { hookwax, n8n } from './support/stack.mjs';
import { hookwaxNode, pipeline } from './support/workflows.mjs';

const keyed = (eventType, more) => ({ eventType, eventId: '={{ $json.id }}', ...more });
const deploy = (...args) => n8n.deploy(pipeline(hookwaxNode(...args)));

test('an item arrives signed, with its long numbers and its time as given', async () => {
	const receiver = await startReceiver();
	const { secret } = await hookwax.addEndpoint(`${receiver.url}/in`, 'exact');
	const data = '{"z": 7615917337495251231, "a": "é"}';
	const options = { occurredAt: '2026-07-01T12:00:00' };
	const definition = pipeline(hookwaxNode(keyed('exact', { dataSource: 'json', data, options })));
	definition.settings.timezone = 'Europe/Berlin';

	const run = await n8n.run(await n8n.deploy(definition), [{ id: 1042 }]);

	const result = { status: 'accepted', event_id: '1042', event_type: 'exact' };
	assert.deepEqual(run.json('Hookwax'), [
		{ ...result, duplicate: false, deliveries: 1, unrouted: false },
	]);
	const [{ headers, body }] = await receiver.got(1);
	const time = '2026-07-01T12:00:00.000+02:00';
	assert.equal(
		body,
		`{"event_id":"1042","event_type":"exact","occurred_at":"${time}","data":${data}}`,
	);
	assert.equal(headers['x-signature'], signature(secret, '/in', headers, body));
});

test('more items than one request holds are all published, each linked to its input', async () => {
	const items = Array.from({ length: 2100 }, (_, n) => ({ id: `many-${n}` }));
	const run = await n8n.run(await deploy(keyed('many')), items);

	const links = run
		.items('Hookwax')
		.map(({ json, pairedItem }) => [json.event_id, pairedItem.item]);
	assert.deepEqual(
		links,
		items.map(({ id }, n) => [id, n]),
	);
	assert.equal((await hookwax.call('GET', '/v1/events/many-2099')).event_type, 'many');
});

test('more bytes than one request holds are published, and an oversized item fails alone', async () => {
	const data = '={{ JSON.stringify("x".repeat($json.size)) }}';
	const parameters = { eventType: 'large', dataSource: 'json', data };
	const workflow = await deploy(parameters, { onError: 'continueRegularOutput' });
	const items = Array.from({ length: 20 }, (_, n) => ({ size: n === 7 ? 1_100_000 : 900_000 }));

	const results = (await n8n.run(workflow, items)).json('Hookwax');

	assert.match(results[7].error, /MiB|bytes/);
	assert.equal(results.filter(({ status }) => status === 'accepted').length, 19);
});

test('bad items go to the error output with their cause, and the others go once', async () => {
	const receiver = await startReceiver();
	await hookwax.addEndpoint(receiver.url, 'mixed');
	await hookwax.publish('other', 'mixed-taken');
	const parameters = keyed('mixed', {
		dataSource: 'json',
		data: '={{ $json.text ?? { n: 1 / $json.d } }}',
	});
	const workflow = await deploy(parameters, { onError: 'continueErrorOutput' });

	const run = await n8n.run(workflow, [
		{ id: 'mixed-1', text: '1' },
		{ id: 'has a space', text: '1' },
		{ text: '1' },
		{ id: 'mixed-json', text: '1},{"event_type":"smuggled","data":1' },
		{ id: 'mixed-infinite', d: 0 },
		{ id: 'mixed-taken', text: '1' },
		{ id: 'mixed-2', d: 2 },
	]);

	assert.deepEqual(
		run.items('Hookwax').map(({ pairedItem }) => pairedItem.item),
		[0, 6],
	);
	const causes = [/event_id/, /Event ID is empty/, /not valid JSON/, /Infinity in "n"/, /event_id/];
	const failed = run.json('Hookwax', 1);
	assert.equal(failed.length, causes.length);
	causes.forEach((cause, n) => assert.match(failed[n].error, cause));
	assert.equal(failed[0].id, 'has a space');
	assert.deepEqual((await receiver.got(2)).map(({ id }) => id).sort(), ['mixed-1', 'mixed-2']);
});

test('a bad item fails the node only after the good ones are published', async () => {
	const run = await n8n.run(await deploy(keyed('strict')), [{ id: 'bad id' }, { id: 'strict-1' }]);

	assert.equal(run.status, 'error');
	assert.equal(run.error.context.itemIndex, 0);
	assert.equal((await hookwax.call('GET', '/v1/events/strict-1')).event_type, 'strict');
});

test('an event whose partner expression finds nothing goes to nobody, not to everybody', async () => {
	const receiver = await startReceiver();
	await hookwax.addEndpoint(receiver.url, 'owned', { partner: 'acme' });
	const options = { partner: '={{ $json.partner }}' };
	const publish = hookwaxNode(keyed('owned', { options }), { onError: 'continueRegularOutput' });
	const get = hookwaxNode(
		{ operation: 'get', eventId: 'owned/1?', options: { partner: 'acme' } },
		{ name: 'Get', executeOnce: true },
	);
	const workflow = await n8n.deploy(pipeline(publish, get));

	const run = await n8n.run(workflow, [{ id: 'owned/1?', partner: 'acme' }, { id: 'owned-2' }]);

	assert.deepEqual(run.json('Hookwax')[1], { error: 'Partner is empty' });
	assert.equal(run.json('Get')[0].deliveries.length, 1);
});

test('an ordering key holds back only the events that share it', async () => {
	const receiver = await startReceiver(({ id }) => (id === 'a1' ? 503 : 200));
	const retry = { max_attempts: 100, base_ms: 200, cap_ms: 5000, jitter_ms: 0 };
	await hookwax.addEndpoint(receiver.url, 'ordered', { ordered: true, retry });
	const workflow = await deploy(
		keyed('ordered', { options: { orderingKey: '={{ $json.id[0] }}' } }),
	);

	await n8n.run(workflow, [{ id: 'a1' }, { id: 'a2' }, { id: 'b1' }]);

	await hookwax.delivery('b1', 'delivered');
	assert.ok(!receiver.ids().has('a2'));
	receiver.answer = () => 200;
	await until('a2', () => receiver.ids().has('a2'));
});

test('an event that matches no endpoint is a warning, or an error on request', async () => {
	const warned = await n8n.run(await deploy({ eventType: 'nobody' }));
	const failed = await n8n.run(
		await deploy({ eventType: 'nobody', options: { failUnrouted: true } }),
	);

	assert.equal(warned.json('Hookwax')[0].unrouted, true);
	assert.match(warned.runData.Hookwax[0].hints[0].message, /1 of 1 events matched no endpoint/);
	assert.match(failed.error.message, /No endpoint subscribes to nobody/);
});

test('waiting gives the outcome of each event, or pending when time is up', async () => {
	const receiver = await startReceiver(({ id }) => (id === 'wait-refused' ? 400 : 200));
	const { id } = await hookwax.addEndpoint(receiver.url, 'wait');
	const workflow = await deploy(keyed('wait', { options: { waitSeconds: '={{ $json.wait }}' } }));
	const outcomes = async (items) =>
		(await n8n.run(workflow, items)).json('Hookwax').map(({ outcome }) => outcome);

	assert.deepEqual(await outcomes([{ id: 'wait-ok', wait: 150 }, { id: 'wait-refused' }]), [
		'delivered',
		'dead',
	]);
	await hookwax.call('POST', `/v1/endpoints/${id}/pause`);
	assert.deepEqual(await outcomes([{ id: 'wait-paused', wait: 0.2 }]), ['pending']);
});

test('a busy server gets the same batch again, no sooner than it asks', async () => {
	const answers = [[429, { 'Retry-After': '2' }], 503, 0, 401];
	const server = await startReceiver(() => answers.shift());
	const apiKey = 'a-key-that-must-not-be-stored';
	const credentials = await n8n.credential('hookwaxApi', { url: server.url, apiKey });

	const run = await n8n.run(await deploy({ eventType: 'busy' }, { credentials }));

	assert.equal(server.requests.length, 4);
	assert.equal(new Set(server.requests.map(({ body }) => body)).size, 1);
	assert.deepEqual(Object.keys(JSON.parse(server.requests[0].body)[0]), [
		'event_id',
		'event_type',
		'data',
	]);
	assert.ok(server.requests[1].at - server.requests[0].at >= 1990);
	assert.match(run.error.message, /401/);
	assert.ok(!run.stored.includes(apiKey));
});

test('a 200 from something that is not Hookwax is not taken for acceptance', async () => {
	const server = await startReceiver();
	const credentials = await n8n.credential('hookwaxApi', { url: server.url, apiKey: 'key' });

	const run = await n8n.run(await deploy({ eventType: 'astray' }, { credentials }));

	assert.match(run.error.message, /check the Server URL/);
});

test('a bad credential sends every item to the error output', async () => {
	const credentials = await n8n.credential('hookwaxApi', { url: 'no-scheme', apiKey: 'key' });
	const workflow = await deploy(
		{ eventType: 't' },
		{ credentials, onError: 'continueErrorOutput' },
	);

	const run = await n8n.run(workflow, [{}, {}]);

	assert.deepEqual(run.json('Hookwax'), []);
	assert.equal(
		run.json('Hookwax', 1).filter(({ error }) => /Server URL must/.test(error)).length,
		2,
	);
});
