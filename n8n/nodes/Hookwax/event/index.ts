import type { INodeProperties } from 'n8n-workflow';

import { Api } from '../../shared/api';
import { partnerFilter, shownFor } from '../fields';
import { eachItem, type Operation } from '../item';
import { contentFields, occurredAtField } from './content';
import { DEFAULT_RETRY_SECONDS, publish } from './publish';

export const operations: Record<string, Operation> = {
	publish,
	get: eachItem((item, context) =>
		new Api(context).call('GET', `/v1/events/${item.segment('eventId', 'Event ID')}`, {
			query: { partner: item.optionalText('options.partner', 'Partner') },
		}),
	),
};

export const fields: INodeProperties[] = [
	{
		displayName: 'Operation',
		name: 'operation',
		type: 'options',
		noDataExpression: true,
		displayOptions: { show: { resource: ['event'] } },
		default: 'publish',
		options: [
			{
				name: 'Publish',
				value: 'publish',
				action: 'Publish an event',
				description: 'Store an event, which Hookwax then signs, sends and retries',
			},
			{
				name: 'Get',
				value: 'get',
				action: 'Get an event',
				description: 'Read an event and the state of its deliveries',
			},
		],
	},
	...shownFor(
		'event',
		['publish'],
		[
			...contentFields,
			{
				displayName: 'Options',
				name: 'options',
				type: 'collection',
				placeholder: 'Add Option',
				default: {},
				options: [
					{
						displayName: 'Fail If No Endpoint Matches',
						name: 'failUnrouted',
						type: 'boolean',
						default: true,
						description:
							'Whether an event that nobody subscribes to is an error rather than a warning. It is stored either way.',
					},
					occurredAtField,
					{
						displayName: 'Ordering Key',
						name: 'orderingKey',
						type: 'string',
						default: '',
						placeholder: 'e.g. INV-1042',
						description: 'An ordered endpoint gets events with the same key one after another',
					},
					{
						displayName: 'Partner',
						name: 'partner',
						type: 'string',
						default: '',
						description: "Send the event only to this partner's endpoints",
					},
					{
						displayName: 'Retry For (Seconds)',
						name: 'retrySeconds',
						type: 'number',
						typeOptions: { minValue: 0 },
						default: DEFAULT_RETRY_SECONDS,
						description: 'How long to keep trying while the Hookwax server is down or busy',
					},
					{
						displayName: 'Wait for Outcome (Seconds)',
						name: 'waitSeconds',
						type: 'number',
						typeOptions: { minValue: 0 },
						default: 90,
						description:
							'Wait up to this long, and add "outcome" to each item: delivered, dead, discarded or still pending. The key must be allowed to read.',
					},
				],
			},
		],
	),
	...shownFor(
		'event',
		['get'],
		[
			{ displayName: 'Event ID', name: 'eventId', type: 'string', required: true, default: '' },
			{
				displayName: 'Options',
				name: 'options',
				type: 'collection',
				placeholder: 'Add Option',
				default: {},
				options: [partnerFilter],
			},
		],
	),
];
