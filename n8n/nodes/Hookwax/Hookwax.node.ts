import { NodeConnectionTypes, NodeOperationError } from 'n8n-workflow';
import type {
	IExecuteFunctions,
	INodeExecutionData,
	INodeType,
	INodeTypeDescription,
} from 'n8n-workflow';

import { testSecret } from '../shared/secret';
import * as deadLetter from './deadLetter';
import * as endpoint from './endpoint';
import * as event from './event';
import { Item, orError, output } from './item';
import { pickLists } from './pickLists';
import * as request from './request';

const resources = { deadLetter, endpoint, event, request };

export class Hookwax implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Hookwax',
		name: 'hookwax',
		icon: { light: 'file:../../icons/hookwax.svg', dark: 'file:../../icons/hookwax.dark.svg' },
		group: ['output'],
		version: 1,
		subtitle: '={{ $parameter["operation"] + ": " + $parameter["resource"] }}',
		description: 'Send signed webhooks that are retried, and manage endpoints and dead letters',
		defaults: { name: 'Hookwax' },
		usableAsTool: true,
		inputs: [NodeConnectionTypes.Main],
		outputs: [NodeConnectionTypes.Main],
		credentials: [
			{ name: 'hookwaxApi', required: true, displayOptions: { hide: { resource: ['request'] } } },
			{
				name: 'hookwaxSecretApi',
				required: true,
				testedBy: 'testSecret',
				displayOptions: { show: { resource: ['request'] } },
			},
		],
		properties: [
			{
				displayName: 'Resource',
				name: 'resource',
				type: 'options',
				noDataExpression: true,
				default: 'event',
				options: [
					{ name: 'Dead Letter', value: 'deadLetter' },
					{ name: 'Endpoint', value: 'endpoint' },
					{ name: 'Event', value: 'event' },
					{ name: 'Request', value: 'request' },
				],
			},
			...event.fields,
			...deadLetter.fields,
			...endpoint.fields,
			...request.fields,
		],
	};

	methods = { listSearch: pickLists, credentialTest: { testSecret } };

	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		const resource = this.getNodeParameter('resource', 0) as keyof typeof resources;
		const name = this.getNodeParameter('operation', 0);
		const operation = resources[resource]?.operations[name];
		if (!operation) {
			throw new NodeOperationError(this.getNode(), `Unknown operation "${name}" on "${resource}"`);
		}
		const items = Item.all(this);
		// If this threw in a node that is set to go on, n8n would pass the input on as if it were sent.
		const results = await orError(() => operation(this, items));
		return [output(this, results instanceof Error ? items.map(() => results) : results)];
	}
}
