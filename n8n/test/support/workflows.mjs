import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';

export function node(name, type, typeVersion, parameters, settings) {
	return { name, type: `n8n-nodes-base.${type}`, typeVersion, parameters, ...settings };
}

export function hookwaxNode(parameters, settings) {
	const type = 'n8n-nodes-hookwax.hookwax';
	return { name: 'Hookwax', type, typeVersion: 1, parameters, ...settings };
}

export function triggerNode(parameters) {
	return { name: 'Trigger', type: 'n8n-nodes-hookwax.hookwaxTrigger', typeVersion: 1, parameters };
}

export const byId = (value) => ({ __rl: true, mode: 'id', value });

export const link = (name) => [{ node: name, type: 'main', index: 0 }];

/** The nodes in a row. */
export function chain(...nodes) {
	const links = nodes.slice(1).map(({ name }, at) => [nodes[at].name, { main: [link(name)] }]);
	return {
		name: randomUUID(),
		nodes: nodes.map((node, at) => ({ position: [at * 240, 0], ...node })),
		connections: Object.fromEntries(links),
		settings: { executionOrder: 'v1' },
	};
}

/** The nodes in a row, behind a webhook that takes `{items}` and answers with the execution's id. */
export function pipeline(...nodes) {
	const options = { responseData: '={{ $execution.id }}' };
	return chain(
		node('Webhook', 'webhook', 2.1, { httpMethod: 'POST', path: randomUUID(), options }),
		node('Items', 'splitOut', 1, { fieldToSplitOut: 'body.items', options: {} }),
		...nodes,
	);
}

/** A workflow that ships with the node, with its placeholders filled in as a user would. */
export function shipped(name, replacements = {}) {
	let text = readFileSync(new URL(`../../workflows/${name}.json`, import.meta.url), 'utf8');
	for (const [from, to] of Object.entries(replacements)) text = text.replaceAll(from, to);
	return JSON.parse(text);
}
