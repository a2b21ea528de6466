import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';

import { startGate } from './support/hookwax.mjs';
import { startN8n } from './support/n8n.mjs';
import { until } from './support/process.mjs';
import { signed, startReceiver } from './support/receiver.mjs';
import { hookwax, SECRET } from './support/stack.mjs';
import { chain, hookwaxNode, triggerNode } from './support/workflows.mjs';

const { Client } = createRequire(process.env.N8N_BIN)('pg');

async function queueSettings() {
	const name = `n8n_${randomBytes(8).toString('hex')}`;
	const postgres = new Client(process.env.HOOKWAX_TEST_POSTGRES_URL);
	await postgres.connect();
	await postgres.query(`CREATE DATABASE ${name}`);
	await postgres.end();
	const redis = new URL(process.env.HOOKWAX_TEST_REDIS_URL);
	return {
		EXECUTIONS_MODE: 'queue',
		N8N_ENCRYPTION_KEY: name,
		DB_TYPE: 'postgresdb',
		DB_POSTGRESDB_HOST: postgres.host,
		DB_POSTGRESDB_PORT: postgres.port,
		DB_POSTGRESDB_USER: postgres.user,
		DB_POSTGRESDB_DATABASE: name,
		QUEUE_BULL_REDIS_HOST: redis.hostname,
		QUEUE_BULL_REDIS_PORT: redis.port,
		QUEUE_BULL_PREFIX: name,
		N8N_REDIS_KEY_PREFIX: name,
	};
}

test('in queue mode, the gate lets one copy through to two webhook processes, and a worker publishes', async (t) => {
	const dir = mkdtempSync(`${process.env.HOOKWAX_TEST_DIR}/`);
	const main = await startN8n(dir, await queueSettings());
	const [second, worker] = await Promise.all([
		main.startProcess('webhook'),
		main.startProcess('worker'),
	]);
	main.credentials = {
		...(await main.credential('hookwaxApi', { url: hookwax.url, apiKey: hookwax.key })),
		...(await main.credential('hookwaxSecretApi', { secret: SECRET })),
	};
	const trigger = triggerNode({ source: 'secret', path: 'in', options: { allowHttp: true } });
	const workflow = await main.deploy(chain(trigger, hookwaxNode({ eventType: 'queued' })));
	await until('the second process', async () => {
		return (await fetch(`${second.url}/webhook/in`, { method: 'POST' })).status === 401;
	});
	const balancer = await startReceiver(async ({ path, headers, body }) => {
		const { url } = [main, second][balancer.requests.length % 2];
		return (await fetch(url + path, { method: 'POST', headers, body })).status;
	});
	const gate = await startGate(dir, balancer.url, SECRET);
	t.after(() => Promise.all([gate, main, second, worker].map(({ service }) => service.kill())));
	const send = (id) => fetch(...signed(`${gate.url}/webhook/in`, SECRET, id));

	await Promise.all(Array.from({ length: 20 }, () => send('first')));
	assert.equal((await send('first')).headers.get('idempotent-replayed'), 'true');
	assert.equal((await send('second')).status, 200);

	const runs = await main.executions(workflow, 2);
	assert.deepEqual(
		runs.map((run) => run.json('Trigger')[0].event_id),
		['first', 'second'],
	);
	assert.equal((await hookwax.list('events', { event_type: 'queued' })).length, 2);
});
