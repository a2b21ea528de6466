// Signing without a server: the HTTP Request node then does the sending.
import { createHmac, randomBytes } from 'crypto';
import { type IDataObject, type INodeProperties, jsonParse } from 'n8n-workflow';

import type { SecretCredential } from '../../shared/secret';
import { contentFields, occurredAtField, readContent, withData } from '../event/content';
import { DerivedIds } from '../event/derivedIds';
import { shownFor } from '../fields';
import { eachItem, type Item, type Operation } from '../item';

export const operations: Record<string, Operation> = {
	async sign(context, items) {
		const { secret } = await context.getCredentials<SecretCredential>('hookwaxSecretApi');
		const ids = new DerivedIds(context);
		// Unlike the present time, this stays the same in a retry, and so does the body.
		const started = new Date(context.getExecutionContext()?.establishedAt ?? Date.now());
		const signItem = (item: Item): IDataObject => {
			const isNew = item.value('bodySource') === 'event';
			return sign(item, isNew ? envelope(item, ids, started) : item.text('body', 'Body'), secret);
		};
		return await eachItem(signItem)(context, items);
	},
};

function sign(item: Item, body: string, secret: string): IDataObject {
	if (!secret) throw item.error("The credential's secret is empty");
	const typedUrl = item.text('url', 'URL');
	if (!/^https?:\/\//i.test(typedUrl) || !URL.canParse(typedUrl)) {
		throw item.error('URL must start with https:// or http://');
	}
	const url = new URL(typedUrl);
	const id = jsonParse<IDataObject | null>(body, { fallbackValue: null })?.event_id;
	if (typeof id !== 'string' || !/^[!-~]{1,255}$/.test(id)) {
		throw item.error('The event_id must be 1 to 255 visible ASCII characters, with no spaces');
	}

	const path = item.optionalText('options.signedPath', 'Signed Path') ?? url.pathname;
	const timestamp = String(Math.floor(Date.now() / 1000));
	const nonce = randomBytes(16).toString('hex');
	const signed = ['POST', path, timestamp, nonce, body].join('\n');
	const headers = {
		'Content-Type': 'application/json',
		'X-Timestamp': timestamp,
		'X-Nonce': nonce,
		'X-Signature': createHmac('sha256', secret).update(signed).digest('hex'),
		'Idempotency-Key': id,
	};
	const kept = item.value('options.keepInput') ? item.json : {};
	return { ...kept, event_id: id, url: url.href, headers, body };
}

function envelope(item: Item, ids: DerivedIds, started: Date): string {
	const { id, type, occurredAt = started.toISOString(), data } = readContent(item, ids);
	return withData({ event_id: id, event_type: type, occurred_at: occurredAt }, data);
}

export const fields: INodeProperties[] = [
	{
		displayName: 'Operation',
		name: 'operation',
		type: 'options',
		noDataExpression: true,
		displayOptions: { show: { resource: ['request'] } },
		default: 'sign',
		options: [
			{
				name: 'Sign',
				value: 'sign',
				action: 'Sign a request',
				description: 'Make the body and headers for an HTTP Request node, with no server',
			},
		],
	},
	...shownFor(
		'request',
		['sign'],
		[
			{
				displayName:
					'A signature is good for one attempt. To retry, loop back through this node, and leave Retry On Fail off in the HTTP Request node.',
				name: 'oneAttempt',
				type: 'notice',
				default: '',
			},
			{
				displayName: 'URL',
				name: 'url',
				type: 'string',
				required: true,
				default: '',
				placeholder: 'e.g. https://partner.example/webhooks',
				description: 'Where the request will go. Its path is signed.',
			},
			{
				displayName: 'What to Sign',
				name: 'bodySource',
				type: 'options',
				noDataExpression: true,
				default: 'event',
				options: [
					{ name: 'A New Event', value: 'event' },
					{
						name: 'An Earlier Body',
						value: 'body',
						description: 'For a retry or a replay, which must send the same bytes',
					},
				],
			},
			{
				displayName: 'Body',
				name: 'body',
				type: 'string',
				required: true,
				default: '={{ $json.body }}',
				displayOptions: { show: { bodySource: ['body'] } },
				description: 'The text that this node gave as "body" before',
			},
			...contentFields.map((field) => ({
				...field,
				displayOptions: { show: { bodySource: ['event'], ...field.displayOptions?.show } },
			})),
			{
				displayName: 'Options',
				name: 'options',
				type: 'collection',
				placeholder: 'Add Option',
				default: {},
				options: [
					{
						displayName: 'Keep Input Fields',
						name: 'keepInput',
						type: 'boolean',
						default: true,
						description: "Whether to pass on the item's other fields, such as a count of attempts",
					},
					{ ...occurredAtField, displayOptions: { show: { '/bodySource': ['event'] } } },
					{
						displayName: 'Signed Path',
						name: 'signedPath',
						type: 'string',
						default: '',
						description: 'The path that the receiver sees, if a proxy rewrites it on the way',
					},
				],
			},
		],
	),
];
