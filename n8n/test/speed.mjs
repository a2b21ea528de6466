// Items a second through the node, beside workflows built by hand, in one n8n. Run by speed.sh.
import { loadavg } from 'node:os';

import { startHookwax } from './support/hookwax.mjs';
import { startN8n } from './support/n8n.mjs';
import { until } from './support/process.mjs';
import { startReceiver } from './support/receiver.mjs';
import { hookwaxNode, node, pipeline } from './support/workflows.mjs';

const ITEMS = 10_000;
const SINGLE_EXECUTIONS = 500;
const CALLERS = 8;

const dir = process.env.HOOKWAX_TEST_DIR;
const hookwax = await startHookwax(dir);
// The hand-built workflow does not run without this.
const n8n = await startN8n(dir, { NODE_FUNCTION_ALLOW_BUILTIN: 'crypto' });
n8n.credentials = await n8n.credential('hookwaxApi', { url: hookwax.url, apiKey: hookwax.key });
const receiver = await startReceiver();
await hookwax.addEndpoint(`${receiver.url}/in`, 'speed');

const sign = `
	const { createHmac, randomBytes } = require('crypto');
	return $input.all().map(({ json }) => {
		const occurred_at = new Date().toISOString();
		const body = JSON.stringify({ event_id: json.id, event_type: 'speed', occurred_at, data: json });
		const [time, nonce] = [String(Math.floor(Date.now() / 1000)), randomBytes(16).toString('hex')];
		const signed = ['POST', '/in', time, nonce, body].join('\\n');
		const signature = createHmac('sha256', 'secret').update(signed).digest('hex');
		const headers = { 'X-Timestamp': time, 'X-Nonce': nonce, 'X-Signature': signature, 'Idempotency-Key': json.id };
		return { json: { body, headers: JSON.stringify(headers) } };
	});`;
const byHand = await n8n.deploy(
	pipeline(
		node('Sign', 'code', 2, { jsCode: sign }),
		node('Send', 'httpRequest', 4.2, {
			method: 'POST',
			url: `${receiver.url}/in`,
			sendHeaders: true,
			specifyHeaders: 'json',
			jsonHeaders: '={{ $json.headers }}',
			sendBody: true,
			contentType: 'raw',
			rawContentType: 'application/json',
			body: '={{ $json.body }}',
		}),
	),
);
const derived = await n8n.deploy(pipeline(hookwaxNode({ eventType: 'speed' })));
const keyed = await n8n.deploy(
	pipeline(hookwaxNode({ eventType: 'speed', eventId: '={{ $json.id }}' })),
);

const items = (count) =>
	Array.from({ length: count }, () => ({ id: crypto.randomUUID(), note: 'x'.repeat(970) }));

/** From the first call of the workflow to the last arrival at the receiver. */
async function measure(workflow, executions, itemsEach) {
	const calls = Array.from({ length: executions }, () => items(itemsEach));
	const count = executions * itemsEach;
	receiver.requests = [];
	const started = Date.now();
	let last;
	const caller = async () => {
		while (calls.length > 0) last = await n8n.call(workflow, calls.pop());
	};
	await Promise.all(Array.from({ length: CALLERS }, caller));
	await until(
		`${count} events`,
		() => receiver.requests.length >= count && receiver.ids().size === count,
	);
	const seconds = (receiver.requests.at(-1).at - started) / 1000;
	await n8n.finished(last);
	return Math.round(count / seconds);
}

const cases = {
	'by hand, one execution an event': [byHand, SINGLE_EXECUTIONS, 1],
	'by hand, one execution for all': [byHand, 1, ITEMS],
	'node, business key': [keyed, 1, ITEMS],
	'node, derived ids': [derived, 1, ITEMS],
};
const rows = {};
for (const [name, [workflow, executions, itemsEach]] of Object.entries(cases)) {
	await measure(workflow, 1, 200);
	const rate = await measure(workflow, executions, itemsEach);
	rows[name] = { 'items a second': rate, 'load average': Number(loadavg()[0].toFixed(1)) };
}
console.table(rows);
await Promise.all([hookwax.service.kill(), n8n.service.kill()]);
