import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

import { until } from './process.mjs';

/** Records requests. `answer(request)` gives a status, `[status, headers]`, or 0 to hang up. */
export async function startReceiver(answer = () => 200) {
	const receiver = { answer, requests: [] };
	const server = createServer(async (incoming, response) => {
		const body = await text(incoming).catch(() => undefined);
		if (body === undefined) return;
		const request = { path: incoming.url, headers: incoming.headers, body, at: Date.now() };
		request.id = incoming.headers['idempotency-key'];
		receiver.requests.push(request);
		const [status, headers] = [await receiver.answer(request)].flat();
		if (status === 0) response.destroy();
		else response.writeHead(status, { 'Content-Type': 'application/json', ...headers }).end('{}');
	});
	// A client that reused a connection just as it was closed would see a failed request.
	server.keepAliveTimeout = 0;
	server.on('connection', (socket) => socket.unref());
	await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }).unref(), 'listening');
	receiver.url = `http://127.0.0.1:${server.address().port}`;
	receiver.ids = () => new Set(receiver.requests.map(({ id }) => id));
	receiver.got = async (count) => {
		await until(`${count} requests`, () => receiver.requests.length >= count);
		return receiver.requests;
	};
	return receiver;
}

export function signature(secret, path, headers, body) {
	const signed = `POST\n${path}\n${headers['x-timestamp']}\n${headers['x-nonce']}\n${body}`;
	return createHmac('sha256', secret).update(signed).digest('hex');
}

/** Arguments for `fetch`, as any sender of the scheme would make them. */
export function signed(
	url,
	secret,
	id,
	{ data = '{}', age = 0, path = new URL(url).pathname } = {},
) {
	const body = `{"event_id":"${id}","event_type":"t","occurred_at":"2026-01-01T00:00:00Z","data":${data}}`;
	const headers = {
		connection: 'close',
		'content-type': 'application/json',
		'idempotency-key': id,
		'x-timestamp': String(Math.floor(Date.now() / 1000) - age),
		'x-nonce': randomBytes(16).toString('hex'),
	};
	headers['x-signature'] = signature(secret, path, headers, body);
	return [url, { method: 'POST', headers, body }];
}
