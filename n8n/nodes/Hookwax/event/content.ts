// What an event says: the same fields whether it is published or only signed.
import type { INodeProperties } from 'n8n-workflow';

import type { Item } from '../item';
import type { DerivedIds } from './derivedIds';

export const contentFields: INodeProperties[] = [
	{
		displayName: 'Event Type',
		name: 'eventType',
		type: 'string',
		required: true,
		default: '',
		placeholder: 'e.g. invoice.paid',
		description: 'What happened. Endpoints subscribe by type.',
	},
	{
		displayName: 'Event ID',
		name: 'eventId',
		type: 'string',
		default: '',
		placeholder: 'e.g. INV-1042:paid',
		description:
			'A business key that names this one fact. The same ID never makes a second event, even if your source fires twice. Left empty, an ID is made that stays the same when n8n retries.',
	},
	{
		displayName: 'Data',
		name: 'dataSource',
		type: 'options',
		default: 'item',
		noDataExpression: true,
		options: [
			{ name: 'Whole Input Item', value: 'item', description: 'Send every field of the item' },
			{ name: 'JSON', value: 'json', description: 'Send JSON that you type or compute' },
		],
	},
	{
		displayName: 'JSON',
		name: 'data',
		type: 'json',
		required: true,
		default: '{}',
		displayOptions: { show: { dataSource: ['json'] } },
		description: 'Text is sent exactly as it stands, so long numbers keep their digits',
	},
];

export const occurredAtField: INodeProperties = {
	displayName: 'Occurred At',
	name: 'occurredAt',
	type: 'dateTime',
	default: '',
	description: 'When the fact happened, if that was not just now',
};

export interface Content {
	id: string;
	type: string;
	occurredAt?: string;
	partner?: string;
	/** JSON text. */
	data: string;
}

export function readContent(item: Item, ids: DerivedIds): Content {
	const type = item.text('eventType', 'Event Type');
	const partner = item.optionalText('options.partner', 'Partner');
	const whole = item.value('dataSource') === 'item';
	const data = whole ? item.stringify(item.json, 'The item') : item.jsonText('data', 'JSON');
	const occurredAt = item.optionalTime('options.occurredAt', 'Occurred At');
	const id =
		item.optionalText('eventId', 'Event ID') ??
		ids.next([type, partner ?? '', whole ? data : JSON.stringify(item.json)]);
	return { id, type, occurredAt, partner, data };
}

/** A JSON object of the fields that are set, and then `data` untouched. */
export function withData(fields: Record<string, string | undefined>, data: string): string {
	return `${JSON.stringify(fields).slice(0, -1)},"data":${data}}`;
}
