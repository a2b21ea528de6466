// The ids that the node makes when the user gives none.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { startReceiver } from './support/receiver.mjs';
import { hookwax, n8n } from './support/stack.mjs';
import { byId, chain, hookwaxNode, link, node, pipeline } from './support/workflows.mjs';

const ids = (run, name = 'Hookwax') => run.json(name).map(({ event_id }) => event_id);

test('equal items never merge across items, loop runs, nodes or concurrent executions', async () => {
	const definition = pipeline(
		node('Loop', 'splitInBatches', 3, { batchSize: 2, options: {} }),
		hookwaxNode({ eventType: 'equal' }),
		hookwaxNode({ eventType: 'equal' }, { name: 'Twin' }),
	);
	definition.connections.Loop.main = [[], [...link('Twin'), ...link('Hookwax')]];
	definition.connections.Hookwax.main = [link('Loop')];
	definition.nodes.at(-1).position = [0, -200];
	const workflow = await n8n.deploy(definition);

	const runs = await Promise.all(
		Array.from({ length: 5 }, () => n8n.run(workflow, [{}, {}, {}, {}])),
	);

	assert.equal(new Set(runs.flatMap((run) => [...ids(run), ...ids(run, 'Twin')])).size, 5 * 4 * 2);
});

test('equal calls of a sub-workflow, and equal runs in the editor, never merge', async () => {
	const called = node('Called', 'executeWorkflowTrigger', 1.1, { inputSource: 'passthrough' });
	const inner = await n8n.deploy(chain(called, hookwaxNode({ eventType: 'inner' })));
	const call = node('Call', 'executeWorkflow', 1.2, { workflowId: byId(inner.id), mode: 'each' });
	const outer = await n8n.run(await n8n.deploy(pipeline(call)), [{}, {}]);
	const manual = await n8n.save(
		chain(node('Start', 'manualTrigger', 1, {}), hookwaxNode({ eventType: 'inner' })),
	);
	const byHand = [await n8n.runByHand(manual), await n8n.runByHand(manual)];

	assert.equal(new Set([...ids(outer, 'Call'), ...byHand.flatMap((run) => ids(run))]).size, 4);
});

test('Retry On Fail and a retried execution send no second event, even if the data changes', async () => {
	const receiver = await startReceiver();
	await hookwax.addEndpoint(receiver.url, 'again');
	// The second item is bad in the first execution, so the node fails after publishing the first.
	const eventType =
		"={{ $json.bad && $execution.id === $('Note').first().json.first ? '' : 'again' }}";
	const note = { mode: 'raw', jsonOutput: '={{ { ...$json, first: $execution.id } }}' };
	const workflow = await n8n.deploy(
		pipeline(
			node('Note', 'set', 3.4, note),
			hookwaxNode(
				{ eventType, dataSource: 'json', data: '={{ { at: Math.random() } }}' },
				{ retryOnFail: true, maxTries: 3, waitBetweenTries: 1 },
			),
		),
	);

	const failed = await n8n.run(workflow, [{}, { bad: true }]);
	const retried = await n8n.retry(failed.id);

	assert.equal(failed.status, 'error');
	assert.deepEqual(
		retried.json('Hookwax').map(({ duplicate }) => duplicate),
		[true, false],
	);
	const sent = await hookwax.list('deliveries', { event_type: 'again' });
	assert.deepEqual(sent.map(({ event_id }) => event_id).sort(), ids(retried).sort());
});
