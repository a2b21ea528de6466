import type { INodeProperties } from 'n8n-workflow';

import { Api } from '../../shared/api';
import { paging, partnerFilter, pickList, shownFor } from '../fields';
import { eachItem, type Item, type Operation } from '../item';
import { createSettings, readSettings, secretField, updateSettings, urlField } from './settings';

const path = (item: Item): string => `/v1/endpoints/${item.segment('endpoint.value', 'Endpoint')}`;

const action = (name: string): Operation =>
	eachItem((item, context) => new Api(context).call('POST', `${path(item)}/${name}`));

export const operations: Record<string, Operation> = {
	create: eachItem((item, context) => {
		const body = { url: item.text('url', 'URL'), ...readSettings(item, createSettings) };
		return new Api(context).call('POST', '/v1/endpoints', { body });
	}),
	get: eachItem((item, context) => new Api(context).call('GET', path(item))),
	getAll: eachItem((item, context) => {
		const query = {
			name: item.optionalText('filters.name', 'Name'),
			partner: item.optionalText('filters.partner', 'Partner'),
		};
		return new Api(context).list('/v1/endpoints', query, item.limit());
	}),
	update: eachItem((item, context) =>
		new Api(context).call('PATCH', path(item), { body: readSettings(item, updateSettings) }),
	),
	delete: eachItem(async (item, context) => ({
		deleted: true,
		...(await new Api(context).call('DELETE', path(item))),
	})),
	pause: action('pause'),
	resume: action('resume'),
	test: action('test'),
	rotateSecret: eachItem((item, context) => {
		const body = {
			secret: item.optionalText('options.secret', 'Secret'),
			overlap_seconds: item.optionalNumber('overlapSeconds', 'Overlap'),
		};
		return new Api(context).call('POST', `${path(item)}/rotate-secret`, { body });
	}),
	backfill: eachItem((item, context) => {
		const body = {
			since: item.optionalTime('since', 'Since'),
			until: item.optionalTime('options.until', 'Until'),
			dry_run: item.value('options.dryRun') as boolean | undefined,
		};
		return new Api(context).call('POST', `${path(item)}/backfill`, { body });
	}),
};

const collection = (
	displayName: string,
	name: string,
	options: INodeProperties[],
): INodeProperties => ({
	displayName,
	name,
	type: 'collection',
	placeholder: 'Add Field',
	default: {},
	options,
});

export const fields: INodeProperties[] = [
	{
		displayName: 'Operation',
		name: 'operation',
		type: 'options',
		noDataExpression: true,
		displayOptions: { show: { resource: ['endpoint'] } },
		default: 'create',
		options: [
			{
				name: 'Backfill',
				value: 'backfill',
				action: 'Backfill an endpoint',
				description: 'Send it the stored events of a time range that it never got',
			},
			{
				name: 'Create',
				value: 'create',
				action: 'Create an endpoint',
				description: 'Subscribe a URL to events. The output holds its secret.',
			},
			{
				name: 'Delete',
				value: 'delete',
				action: 'Delete an endpoint',
				description: 'Remove it and discard its pending deliveries',
			},
			{ name: 'Get', value: 'get', action: 'Get an endpoint' },
			{ name: 'Get Many', value: 'getAll', action: 'Get many endpoints' },
			{
				name: 'Pause',
				value: 'pause',
				action: 'Pause an endpoint',
				description: 'Stop sending, and keep its events waiting',
			},
			{
				name: 'Resume',
				value: 'resume',
				action: 'Resume an endpoint',
				description: 'Start sending to a paused or disabled endpoint',
			},
			{
				name: 'Rotate Secret',
				value: 'rotateSecret',
				action: 'Rotate the secret of an endpoint',
				description: 'Give it a new secret, which the output holds',
			},
			{ name: 'Send Test Event', value: 'test', action: 'Send a test event to an endpoint' },
			{ name: 'Update', value: 'update', action: 'Update an endpoint' },
		],
	},
	...shownFor(
		'endpoint',
		['backfill', 'delete', 'get', 'pause', 'resume', 'rotateSecret', 'test', 'update'],
		[pickList('Endpoint', 'endpoint', 'searchEndpoints')],
	),
	...shownFor(
		'endpoint',
		['create'],
		[{ ...urlField, required: true }, collection('Settings', 'settings', createSettings)],
	),
	...shownFor('endpoint', ['update'], [collection('Settings', 'settings', updateSettings)]),
	...shownFor(
		'endpoint',
		['getAll'],
		[
			...paging,
			collection('Filters', 'filters', [
				{ displayName: 'Name', name: 'name', type: 'string', default: '' },
				partnerFilter,
			]),
		],
	),
	...shownFor(
		'endpoint',
		['rotateSecret'],
		[
			{
				displayName: 'Overlap (Seconds)',
				name: 'overlapSeconds',
				type: 'number',
				typeOptions: { minValue: 0 },
				default: 86400,
				description: 'How long the old secret still works. Use 0 for one that has leaked.',
			},
			collection('Options', 'options', [secretField]),
		],
	),
	...shownFor(
		'endpoint',
		['backfill'],
		[
			{ displayName: 'Since', name: 'since', type: 'dateTime', required: true, default: '' },
			collection('Options', 'options', [
				{
					displayName: 'Dry Run',
					name: 'dryRun',
					type: 'boolean',
					default: true,
					description: 'Whether to count the events and send nothing',
				},
				{ displayName: 'Until', name: 'until', type: 'dateTime', default: '' },
			]),
		],
	),
];
