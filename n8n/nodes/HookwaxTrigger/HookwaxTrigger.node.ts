import { NodeConnectionTypes } from 'n8n-workflow';
import type {
	IHookFunctions,
	INodeType,
	INodeTypeDescription,
	IWebhookFunctions,
	IWebhookResponseData,
} from 'n8n-workflow';

import { testSecret } from '../shared/secret';
import { receive } from './receive';
import { hasServer, register, unregister } from './registration';

export class HookwaxTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Hookwax Trigger',
		name: 'hookwaxTrigger',
		icon: { light: 'file:../../icons/hookwax.svg', dark: 'file:../../icons/hookwax.dark.svg' },
		group: ['trigger'],
		version: 1,
		subtitle: '={{ $parameter["eventTypes"] || "every event" }}',
		description: 'Starts the workflow once for each event, after checking its signature',
		defaults: { name: 'Hookwax Trigger' },
		inputs: [],
		outputs: [NodeConnectionTypes.Main],
		credentials: [
			{ name: 'hookwaxApi', required: true, displayOptions: { show: { source: ['server'] } } },
			{
				name: 'hookwaxSecretApi',
				required: true,
				testedBy: 'testSecret',
				displayOptions: { show: { source: ['secret'] } },
			},
		],
		webhooks: [
			{
				name: 'default',
				httpMethod: 'POST',
				path: '={{ $parameter["path"] || "" }}',
				isFullPath: true,
				responseMode: 'onReceived',
				// Any other value replaces the acknowledgement.
				responseData: '',
			},
		],
		properties: [
			{
				displayName: 'Receive From',
				name: 'source',
				type: 'options',
				noDataExpression: true,
				default: 'server',
				options: [
					{
						name: 'My Hookwax Server',
						value: 'server',
						description: 'The trigger makes its own endpoint, which keeps events while n8n is away',
					},
					{
						name: 'Any Sender With the Secret',
						value: 'secret',
						description: 'Give the sender the production URL above',
					},
				],
			},
			{
				displayName: 'Event Types',
				name: 'eventTypes',
				type: 'string',
				default: '',
				placeholder: 'e.g. invoice.*, order.shipped',
				displayOptions: { show: { source: ['server'] } },
				description:
					"Names or patterns, separated by commas. Empty means all but the server's own alerts, which are hookwax.*.",
			},
			{
				displayName: 'Path',
				name: 'path',
				type: 'string',
				default: '',
				placeholder: 'e.g. partner/webhooks',
				displayOptions: { show: { source: ['secret'] } },
				description: 'The end of the webhook URL. Left empty, a random one is used.',
			},
			{
				displayName: 'Options',
				name: 'options',
				type: 'collection',
				placeholder: 'Add Option',
				default: {},
				options: [
					{
						displayName: 'Allow Plain HTTP',
						name: 'allowHttp',
						type: 'boolean',
						default: false,
						displayOptions: { show: { '/source': ['secret'] } },
						description:
							'Whether to accept requests that came without HTTPS, as on a private network. Those straight from this machine always may.',
					},
					{
						displayName: 'Include Raw Body',
						name: 'includeRawBody',
						type: 'boolean',
						default: false,
						description:
							'Whether to add the body as text in "raw_body". n8n rounds numbers of more than 15 digits; the text keeps them.',
					},
					{
						displayName: 'Max In Flight',
						name: 'maxInFlight',
						type: 'number',
						typeOptions: { minValue: 1 },
						default: 16,
						displayOptions: { show: { '/source': ['server'] } },
						description: 'How many events the server hands to n8n at the same time',
					},
					{
						displayName: 'Ordered',
						name: 'ordered',
						type: 'boolean',
						default: false,
						displayOptions: { show: { '/source': ['server'] } },
						description:
							'Whether events with the same ordering key start in order. Their executions may still overlap.',
					},
					{
						displayName: 'Partner',
						name: 'partner',
						type: 'string',
						default: '',
						displayOptions: { show: { '/source': ['server'] } },
						description: "Receive this partner's events instead of those that have no partner",
					},
					{
						displayName: 'Signed Path',
						name: 'signedPath',
						type: 'string',
						default: '',
						displayOptions: { show: { '/source': ['secret'] } },
						description: 'The path that the sender signs, if it is not that of the webhook URL',
					},
				],
			},
		],
	};

	methods = { credentialTest: { testSecret } };

	webhookMethods = {
		default: {
			/** An endpoint that exists may be paused or out of date, so `create` always runs. */
			async checkExists(this: IHookFunctions): Promise<boolean> {
				return !hasServer(this);
			},
			async create(this: IHookFunctions): Promise<boolean> {
				await register(this);
				return true;
			},
			async delete(this: IHookFunctions): Promise<boolean> {
				if (hasServer(this)) await unregister(this);
				return true;
			},
		},
	};

	async webhook(this: IWebhookFunctions): Promise<IWebhookResponseData> {
		return await receive(this);
	}
}
