import type { INodeProperties } from 'n8n-workflow';

import { Api } from '../../shared/api';
import { paging, partnerFilter, pickList, shownFor } from '../fields';
import { eachItem, type Item, type Operation } from '../item';

const path = (item: Item): string =>
	`/v1/deliveries/${item.segment('delivery.value', 'Dead Letter')}`;

export const operations: Record<string, Operation> = {
	getAll: eachItem((item, context) => {
		const query = {
			status: 'dead',
			endpoint: item.optionalText('filters.endpoint', 'Endpoint'),
			event_id: item.optionalText('filters.eventId', 'Event ID'),
			event_type: item.optionalText('filters.eventType', 'Event Type'),
			partner: item.optionalText('filters.partner', 'Partner'),
			since: item.optionalTime('filters.since', 'Since'),
			until: item.optionalTime('filters.until', 'Until'),
		};
		return new Api(context).list('/v1/deliveries', query, item.limit());
	}),
	get: eachItem((item, context) => new Api(context).call('GET', path(item))),
	replay: eachItem((item, context) => {
		const body = item.value('correct') ? `{"data":${item.jsonText('data', 'Corrected Data')}}` : {};
		return new Api(context).call('POST', `${path(item)}/replay`, { body });
	}),
	discard: eachItem((item, context) => new Api(context).call('POST', `${path(item)}/discard`)),
};

export const fields: INodeProperties[] = [
	{
		displayName: 'Operation',
		name: 'operation',
		type: 'options',
		noDataExpression: true,
		displayOptions: { show: { resource: ['deadLetter'] } },
		default: 'getAll',
		options: [
			{
				name: 'Discard',
				value: 'discard',
				action: 'Discard a dead letter',
				description: 'Give up on a delivery',
			},
			{
				name: 'Get',
				value: 'get',
				action: 'Get a dead letter',
				description: 'Read a delivery with its body and every attempt',
			},
			{
				name: 'Get Many',
				value: 'getAll',
				action: 'Get many dead letters',
				description: 'List the deliveries that failed for good',
			},
			{
				name: 'Replay',
				value: 'replay',
				action: 'Replay a dead letter',
				description: 'Send a delivery again, newly signed, under the same event ID',
			},
		],
	},
	...shownFor(
		'deadLetter',
		['discard', 'get', 'replay'],
		[pickList('Dead Letter', 'delivery', 'searchDeadLetters')],
	),
	...shownFor(
		'deadLetter',
		['replay'],
		[
			{
				displayName: 'Correct the Data',
				name: 'correct',
				type: 'boolean',
				default: false,
				description: 'Whether to send other data this time. The original stays on record.',
			},
			{
				displayName: 'Corrected Data',
				name: 'data',
				type: 'json',
				required: true,
				default: '{}',
				displayOptions: { show: { correct: [true] } },
				description: 'Replaces the whole of the event\'s "data", for this delivery alone',
			},
		],
	),
	...shownFor(
		'deadLetter',
		['getAll'],
		[
			...paging,
			{
				displayName: 'Filters',
				name: 'filters',
				type: 'collection',
				placeholder: 'Add Filter',
				default: {},
				options: [
					{ displayName: 'Endpoint ID', name: 'endpoint', type: 'string', default: '' },
					{ displayName: 'Event ID', name: 'eventId', type: 'string', default: '' },
					{ displayName: 'Event Type', name: 'eventType', type: 'string', default: '' },
					partnerFilter,
					{ displayName: 'Since', name: 'since', type: 'dateTime', default: '' },
					{ displayName: 'Until', name: 'until', type: 'dateTime', default: '' },
				],
			},
		],
	),
];
