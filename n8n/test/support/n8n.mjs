// A real n8n on its default settings, driven through the API that its editor uses.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

import { freePort, Service, until } from './process.mjs';

const flatted = createRequire(process.env.N8N_BIN)('flatted');

export const OWNER = { email: 'owner@example.com', password: 'Only-for-tests-1' };

/** What would call out to the internet. */
const SWITCHED_OFF = [
	'DIAGNOSTICS',
	'VERSION_NOTIFICATIONS',
	'VERSION_NOTIFICATIONS_WHATS_NEW',
	'TEMPLATES',
	'DYNAMIC_BANNERS',
	'VERIFIED_PACKAGES',
	'LICENSE_AUTO_RENEW',
];

export async function startN8n(dir, env = {}) {
	installPackage(dir);
	const port = await freePort();
	const n8n = new N8n(`http://127.0.0.1:${port}`);
	n8n.service = new Service({
		command: [process.execPath, process.env.N8N_BIN, 'start'],
		env: {
			HOME: dir,
			N8N_LISTEN_ADDRESS: '127.0.0.1',
			N8N_PORT: port,
			N8N_RUNNERS_BROKER_PORT: await freePort(),
			N8N_WEBHOOK_URL: `${n8n.url}/`,
			N8N_DISABLED_MODULES: 'mcp-registry,instance-ai',
			...Object.fromEntries(SWITCHED_OFF.map((name) => [`N8N_${name}_ENABLED`, 'false'])),
			...env,
		},
		log: `${dir}/n8n.log`,
		readyUrl: `${n8n.url}/healthz/readiness`,
	});
	await n8n.start();
	await n8n.rest('POST', '/owner/setup', { ...OWNER, firstName: 'Test', lastName: 'Owner' });
	return n8n;
}

/** Packs the node and unpacks it where n8n's own installer would. */
function installPackage(dir) {
	const target = `${dir}/.n8n/nodes/node_modules/n8n-nodes-hookwax`;
	mkdirSync(target, { recursive: true });
	const cwd = fileURLToPath(new URL('../..', import.meta.url));
	const pack = ['pack', '--ignore-scripts', '--silent', '--pack-destination', dir];
	const file = execFileSync('npm', pack, { cwd, encoding: 'utf8' }).trim();
	execFileSync('tar', ['-xzf', `${dir}/${file}`, '-C', target, '--strip-components=1']);
}

class N8n {
	/** By type. `save` gives them to the nodes that have none. */
	credentials = {};

	constructor(url) {
		this.url = url;
	}

	async start() {
		await this.service.start();
		await until('the API', async () => (await fetch(`${this.url}/rest/settings`)).json());
	}

	async rest(method, path, body) {
		const response = await fetch(`${this.url}/rest${path}`, {
			method,
			headers: { 'Content-Type': 'application/json', Cookie: this.cookie, Connection: 'close' },
			body: JSON.stringify(body),
		});
		this.cookie = response.headers.getSetCookie()[0]?.split(';')[0] ?? this.cookie;
		const text = await response.text();
		assert.ok(response.ok, `${method} ${path}: ${text}`);
		return JSON.parse(text).data;
	}

	/** One more process of this installation in queue mode: a `worker`, or a `webhook` process. */
	async startProcess(kind) {
		const port = await freePort();
		const url = `http://127.0.0.1:${port}`;
		const { env, log } = this.service;
		const service = new Service({
			command: [process.execPath, process.env.N8N_BIN, kind],
			env: {
				...env,
				N8N_PORT: port,
				N8N_RUNNERS_BROKER_PORT: await freePort(),
				N8N_WORKER_SERVER_ADDRESS: '127.0.0.1',
				QUEUE_HEALTH_CHECK_ACTIVE: 'true',
				QUEUE_HEALTH_CHECK_PORT: port,
			},
			log: `${log}.${kind}.log`,
			readyUrl: `${url}/healthz/readiness`,
		});
		await service.start();
		return { url, service };
	}

	/** Gives the value for a node's `credentials`. */
	async credential(type, data, name = randomUUID()) {
		const { id } = await this.rest('POST', '/credentials', { name, type, data });
		return { [type]: { id, name } };
	}

	save(workflow) {
		const nodes = workflow.nodes.map((node) => {
			const { resource, source } = node.parameters;
			const type =
				resource === 'request' || source === 'secret' ? 'hookwaxSecretApi' : 'hookwaxApi';
			const credentials = node.type.includes('hookwax') ? { [type]: this.credentials[type] } : {};
			return { id: randomUUID(), webhookId: randomUUID(), credentials, ...node };
		});
		return this.rest('POST', '/workflows', { ...workflow, nodes });
	}

	/** Saves and publishes. `url` is that of the workflow's trigger. */
	async deploy(definition) {
		const workflow = await this.save(definition);
		const trigger = workflow.nodes.find(({ type }) =>
			/webhook|hookwaxTrigger|formTrigger/.test(type),
		);
		if (trigger) {
			const kind = trigger.type.endsWith('formTrigger') ? 'form' : 'webhook';
			workflow.url = `${this.url}/${kind}/${trigger.parameters.path || trigger.webhookId}`;
		}
		await this.publish(workflow);
		return workflow;
	}

	/** n8n publishes in the background, so this waits for it to say that it is done. */
	async publish({ id, versionId }) {
		await this.rest('POST', `/workflows/${id}/activate`, { versionId });
		await this.publication(id, 'published');
	}

	async unpublish({ id }) {
		await this.rest('POST', `/workflows/${id}/deactivate`, {});
		await this.publication(id, 'not_published');
	}

	async publication(id, wanted) {
		const state = await until(`the publishing of ${id}`, async () => {
			const state = await this.rest('GET', `/workflows/${id}/publication-status`);
			return state.status !== 'in_progress' && state;
		});
		assert.equal(state.status, wanted, JSON.stringify(state));
	}

	/** As the editor's Execute button does. */
	startByHand(workflow, name = workflow.nodes[0].name) {
		return this.rest('POST', `/workflows/${workflow.id}/run`, { triggerToStartFrom: { name } });
	}

	async runByHand(workflow, name) {
		return this.finished((await this.startByHand(workflow, name)).executionId);
	}

	/** Calls a workflow made by `pipeline`, and gives the id of the execution. */
	async call(workflow, items) {
		const response = await fetch(workflow.url, {
			method: 'POST',
			headers: { 'Content-Type': 'application/json', Connection: 'close' },
			body: JSON.stringify({ items }),
		});
		const text = await response.text();
		assert.equal(response.status, 200, text);
		return text;
	}

	async run(workflow, items = [{}]) {
		return this.finished(await this.call(workflow, items));
	}

	async retry(id) {
		return this.finished((await this.rest('POST', `/executions/${id}/retry`, {})).id);
	}

	async finished(id) {
		const execution = await until(`execution ${id}`, async () => {
			const execution = await this.rest('GET', `/executions/${id}`);
			return !['new', 'running', 'waiting'].includes(execution.status) && execution;
		});
		const { runData, error } = flatted.parse(execution.data).resultData;
		const items = (node, output = 0) => {
			assert.ok(runData[node]?.at(-1).data, `${node} gave nothing: ${error?.message}`);
			// For an execution that crashed, n8n makes up runs from its log.
			return runData[node]
				.flatMap((run) => run.data.main[output])
				.filter(({ json }) => !json.isArtificialRecoveredEventItem);
		};
		const json = (node, output) => items(node, output).map((item) => item.json);
		return { id, status: execution.status, stored: execution.data, error, runData, items, json };
	}

	/** The workflow's executions, oldest first, once there are at least `count`. */
	async executions(workflow, count) {
		const filter = encodeURIComponent(JSON.stringify({ workflowId: workflow.id }));
		const ids = await until(`${count} executions`, async () => {
			const { results } = await this.rest('GET', `/executions?limit=100&filter=${filter}`);
			const ids = [...new Set(results.map(({ id }) => id))];
			return ids.length >= count && ids.sort((a, b) => a - b);
		});
		return Promise.all(ids.map((id) => this.finished(id)));
	}
}
