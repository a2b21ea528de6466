import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';

import { freePort, Service, until } from './process.mjs';

export async function startHookwax(dir) {
	const listen = `127.0.0.1:${await freePort()}`;
	const hookwax = new Hookwax(`http://${listen}`, randomBytes(24).toString('hex'));
	hookwax.service = new Service({
		command: [process.env.HOOKWAX_BIN, 'serve', '--listen', listen, '--data-dir', `${dir}/hookwax`],
		env: { HOOKWAX_API_KEY: hookwax.key, HOOKWAX_ALLOW_NETWORK: '127.0.0.1/32' },
		log: `${dir}/hookwax.log`,
		readyUrl: `${hookwax.url}/readyz`,
	});
	await hookwax.service.start();
	return hookwax;
}

export async function startGate(dir, upstream, secret) {
	const port = await freePort();
	const url = `http://127.0.0.1:${port}`;
	const service = new Service({
		command: [process.env.HOOKWAX_BIN, 'gate', '--listen', `127.0.0.1:${port}`]
			.concat(['--upstream', upstream, '--secret', secret])
			.concat(['--data-dir', `${dir}/gate-${port}`]),
		log: `${dir}/gate.log`,
		readyUrl: url,
	});
	await service.start();
	return { url, service };
}

class Hookwax {
	constructor(url, key) {
		Object.assign(this, { url, key });
	}

	async call(method, path, body) {
		const response = await fetch(this.url + path, {
			method,
			headers: { Authorization: `Bearer ${this.key}`, 'Content-Type': 'application/json' },
			body: typeof body === 'string' ? body : JSON.stringify(body),
		});
		const text = await response.text();
		assert.ok(response.ok, `${method} ${path}: ${text}`);
		return text && JSON.parse(text);
	}

	async list(what, query) {
		const search = new URLSearchParams({ ...query, limit: 1000 });
		return (await this.call('GET', `/v1/${what}?${search}`)).items;
	}

	addEndpoint(url, type, settings) {
		return this.call('POST', '/v1/endpoints', { url, event_types: [type], ...settings });
	}

	publish(event_type, event_id, data = {}) {
		return this.call('POST', '/v1/events', { event_type, event_id, data });
	}

	/** Waits until the event's first delivery has this status. */
	delivery(event_id, status) {
		return until(`${event_id} to be ${status}`, async () => {
			return (await this.list('deliveries', { event_id, status }))[0];
		});
	}

	/** The endpoint that a workflow's trigger made. */
	async endpointOf(workflow, { test = false } = {}) {
		const endpoints = await this.list('endpoints');
		return endpoints.find(
			({ name }) => name?.includes(workflow.id) && name.endsWith('-test') === test,
		);
	}
}
