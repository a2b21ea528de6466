import assert from 'node:assert/strict';
import { test } from 'node:test';

import { signature, startReceiver } from './support/receiver.mjs';
import { hookwax, n8n } from './support/stack.mjs';
import { byId, chain, hookwaxNode, node } from './support/workflows.mjs';

async function operate(resource, operation, parameters) {
	const start = node('Start', 'manualTrigger', 1, {});
	const workflow = await n8n.save(
		chain(start, hookwaxNode({ resource, operation, ...parameters })),
	);
	return (await n8n.runByHand(workflow)).json('Hookwax');
}

function pickList(methodName, path, filter) {
	return n8n.rest('POST', '/dynamic-node-parameters/resource-locator-results', {
		nodeTypeAndVersion: { name: 'n8n-nodes-hookwax.hookwax', version: 1 },
		currentNodeParameters: { resource: 'endpoint' },
		credentials: { hookwaxApi: n8n.credentials.hookwaxApi },
		methodName,
		path,
		filter,
	});
}

const pick = (object, like) =>
	Object.fromEntries(Object.keys(like).map((key) => [key, object[key]]));

test('the credentials test themselves', async () => {
	const check = async (type, data) => {
		const credentials = { ...n8n.credentials[type], type, data };
		return (await n8n.rest('POST', '/credentials/test', { credentials })).status;
	};
	assert.equal(
		await check('hookwaxApi', { url: `${hookwax.url}/`, apiKey: `${hookwax.key}\n` }),
		'OK',
	);
	assert.equal(await check('hookwaxApi', { url: hookwax.url, apiKey: 'wrong' }), 'Error');
	assert.equal(await check('hookwaxSecretApi', { secret: 'fine' }), 'OK');
	assert.equal(await check('hookwaxSecretApi', { secret: 'pasted\n' }), 'Error');
});

test('an endpoint is made with every setting, found, changed, paused, resumed and deleted', async () => {
	const same = {
		name: 'managed',
		description: 'A note',
		partner: 'globex',
		breaker: false,
		conflict_is_success: true,
		filter: 'data.amount > 100',
		max_in_flight: 3,
		ordered: true,
		rate_limit: 2.5,
		require_ack: true,
		retry: 'patient',
		signed_path: '/public',
		signing: ['hookwax', 'standard'],
		skip_dead: true,
		timeout_ms: 2000,
	};
	const typed = { event_types: 'a.*, b', retry_statuses: '404, 409', headers: '{"X-Team":"x"}' };
	const secret = `whsec_${btoa('x'.repeat(32))}`;
	const { url } = await startReceiver();
	const settings = { ...same, ...typed, secret };
	const [made] = await operate('endpoint', 'create', { url, settings });
	const endpoint = byId(made.id);
	const stored = () => hookwax.call('GET', `/v1/endpoints/${made.id}`);

	const wanted = { ...same, event_types: ['a.*', 'b'], retry_statuses: [404, 409], secret };
	assert.deepEqual(pick(made, wanted), wanted);
	assert.deepEqual(Object.keys(made.headers), ['X-Team']);
	const listed = await operate('endpoint', 'getAll', {
		returnAll: true,
		filters: { partner: 'globex' },
	});
	assert.deepEqual(
		listed.map(({ id }) => id),
		[made.id],
	);
	const { results } = await pickList('searchEndpoints', 'parameters.endpoint', 'GLOBEX');
	assert.deepEqual(results, [{ name: 'globex · managed', value: made.id }]);

	await operate('endpoint', 'update', {
		endpoint,
		settings: { filter: '', rate_limit: 0, max_in_flight: 64 },
	});
	const [changed] = await operate('endpoint', 'get', { endpoint });
	const left = { filter: null, rate_limit: null, max_in_flight: 64, ordered: true, breaker: false };
	assert.deepEqual(pick(changed, left), left);

	await operate('endpoint', 'pause', { endpoint });
	assert.equal((await stored()).status, 'paused');
	await operate('endpoint', 'resume', { endpoint });
	assert.equal((await stored()).status, 'active');
	await operate('endpoint', 'delete', { endpoint });
	assert.deepEqual(await hookwax.list('endpoints', { partner: 'globex' }), []);
});

test('a late endpoint is backfilled, and a test event carries its rotated secret', async () => {
	await hookwax.publish('late', 'late-1');
	const receiver = await startReceiver();
	const endpoint = byId((await hookwax.addEndpoint(receiver.url, 'late')).id);
	const since = '={{ $now.minus({ days: 1 }) }}';

	await operate('endpoint', 'backfill', { endpoint, since, options: { dryRun: true } });
	assert.deepEqual(await hookwax.list('deliveries', { event_id: 'late-1' }), []);
	await operate('endpoint', 'backfill', { endpoint, since });
	await hookwax.delivery('late-1', 'delivered');

	const [{ secret }] = await operate('endpoint', 'rotateSecret', { endpoint, overlapSeconds: 0 });
	await operate('endpoint', 'test', { endpoint });
	const { headers, body } = (await receiver.got(2))[1];
	assert.equal(JSON.parse(body).event_type, 'hookwax.test');
	assert.equal(headers['x-signature'], signature(secret, '/', headers, body));
});

test('dead letters are listed, read, replayed as they were or corrected, and discarded', async () => {
	const receiver = await startReceiver(() => 400);
	const endpoint = await hookwax.addEndpoint(receiver.url, 'letter');
	const letters = [];
	for (const id of ['letter-1', 'letter-2', 'letter-3']) {
		await hookwax.publish('letter', id);
		letters.push(byId((await hookwax.delivery(id, 'dead')).id));
	}
	const filters = { endpoint: endpoint.id, eventType: 'letter', since: '2020-01-01T00:00:00' };

	assert.equal((await operate('deadLetter', 'getAll', { returnAll: true, filters })).length, 3);
	assert.equal((await operate('deadLetter', 'getAll', { limit: 2, filters })).length, 2);
	const { results } = await pickList('searchDeadLetters', 'parameters.delivery', 'letter-2');
	assert.deepEqual(
		results.map(({ value }) => value),
		[letters[1].value],
	);
	const [read] = await operate('deadLetter', 'get', { delivery: letters[0] });
	assert.equal(read.attempts[0].status_code, 400);

	receiver.answer = () => 200;
	await operate('deadLetter', 'replay', { delivery: letters[0] });
	await hookwax.delivery('letter-1', 'delivered');
	const data = '{"n":7615917337495251231}';
	await operate('deadLetter', 'replay', { delivery: letters[1], correct: true, data });
	await hookwax.delivery('letter-2', 'delivered');
	assert.ok(receiver.requests.at(-1).body.endsWith(`"data":${data}}`));
	await operate('deadLetter', 'discard', { delivery: letters[2] });
	await hookwax.delivery('letter-3', 'discarded');
});
