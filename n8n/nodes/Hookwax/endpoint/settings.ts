// An endpoint's settings. Each field is named as in the API, and only the added ones are sent.
import type { IDataObject, INodeProperties } from 'n8n-workflow';

import { names } from '../../shared/names';
import type { Item } from '../item';

const flag = (displayName: string, name: string, description: string): INodeProperties => ({
	displayName,
	name,
	type: 'boolean',
	default: true,
	description,
});

const text = (displayName: string, name: string, description: string): INodeProperties => ({
	displayName,
	name,
	type: 'string',
	default: '',
	description,
});

export const urlField: INodeProperties = {
	...text('URL', 'url', 'HTTPS at a public address, unless the server allows that network'),
	placeholder: 'e.g. https://partner.example/webhooks',
};

export const secretField: INodeProperties = {
	...text('Secret', 'secret', 'A secret that the receiver has already. By default one is made.'),
	typeOptions: { password: true },
};

const changeable: INodeProperties[] = [
	flag(
		'Breaker',
		'breaker',
		'Whether an outage holds deliveries instead of using up their attempts',
	),
	flag('Conflict Is Success', 'conflict_is_success', 'Whether a 409 counts as delivered'),
	text('Description', 'description', 'A note for people'),
	text('Event Types', 'event_types', 'Names or patterns such as invoice.*, separated by commas'),
	text('Filter', 'filter', 'A CEL expression that an event must meet, such as data.amount >= 100'),
	{
		displayName: 'Headers (JSON)',
		name: 'headers',
		type: 'json',
		default: '{}',
		description: 'Sent with every request. The server stores the values encrypted.',
	},
	{
		displayName: 'Max In Flight',
		name: 'max_in_flight',
		type: 'number',
		typeOptions: { minValue: 1 },
		default: 64,
		description: 'The most requests at the same time',
	},
	text('Name', 'name', 'Unique within a partner'),
	flag('Ordered', 'ordered', 'Whether events with the same ordering key arrive in order'),
	{
		displayName: 'Rate Limit',
		name: 'rate_limit',
		type: 'number',
		typeOptions: { minValue: 0 },
		default: 10,
		description: 'Attempts a second, evenly spaced. 0 takes the limit away.',
	},
	flag('Require Acknowledgement', 'require_ack', 'Whether a 2xx must repeat the event ID to count'),
	{
		displayName: 'Retry',
		name: 'retry',
		type: 'options',
		default: 'patient',
		options: [
			{ name: 'Default', value: 'default', description: 'A minute, or patient if it is ordered' },
			{ name: 'Patient', value: 'patient', description: 'Attempts spread over three days' },
		],
		hint: 'An expression can give max_attempts, base_ms, cap_ms and jitter_ms as an object',
	},
	text('Retry Statuses', 'retry_statuses', 'More HTTP statuses to retry, separated by commas'),
	flag(
		'Shared',
		'shared',
		'Whether, with no partner, it may get the same events as another endpoint',
	),
	text('Signed Path', 'signed_path', 'The path that the receiver sees, if a proxy rewrites it'),
	{
		displayName: 'Signing',
		name: 'signing',
		type: 'multiOptions',
		default: ['hookwax'],
		options: [
			{ name: 'Hookwax', value: 'hookwax' },
			{ name: 'Standard Webhooks', value: 'standard' },
			{ name: 'Standard Webhooks With Ed25519', value: 'standard-ed25519' },
		],
		description: 'The signatures that each request carries',
	},
	flag('Skip Dead Letters', 'skip_dead', 'Whether later events pass a dead letter when ordered'),
	{
		displayName: 'Timeout (Milliseconds)',
		name: 'timeout_ms',
		type: 'number',
		typeOptions: { minValue: 1 },
		default: 15000,
		description: 'For one attempt, from connecting to the end of the answer',
	},
];

const partnerField = text('Partner', 'partner', "It gets this partner's events and no others");

const byLabel = (a: INodeProperties, b: INodeProperties): number =>
	a.displayName.localeCompare(b.displayName);

export const createSettings = [...changeable, partnerField, secretField].sort(byLabel);

export const updateSettings = [...changeable, urlField].sort(byLabel);

/** Left empty, these are taken away. Any other empty field is a mistake. */
const REMOVABLE = ['description', 'filter', 'name', 'retry_statuses', 'signed_path'];

export function readSettings(item: Item, fields: INodeProperties[]): IDataObject {
	const added = fields.filter(({ name }) => item.has(`settings.${name}`));
	return Object.fromEntries(added.map((field) => [field.name, readSetting(item, field)]));
}

function readSetting(
	item: Item,
	{ name, displayName, type }: INodeProperties,
): IDataObject[string] {
	const parameter = `settings.${name}`;
	const value = item.value(parameter) as IDataObject[string];
	if (value === '' && REMOVABLE.includes(name)) return null;
	if ((value ?? '') === '') throw item.error(`${displayName} is empty`);
	switch (name) {
		case 'event_types':
			return names(value);
		case 'headers':
			return JSON.parse(item.jsonText(parameter, displayName));
		case 'rate_limit':
			return value === 0 ? null : value;
		case 'retry':
			return value === 'default' ? null : value;
		case 'retry_statuses':
			// What is not a number goes as it is, for the server to name.
			return names(value).map((status) => Number(status) || status);
		default:
			return type === 'string' ? item.text(parameter, displayName) : value;
	}
}
