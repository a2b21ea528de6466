import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';

import { Api } from '../../shared/api';
import { type Item, orError, type Result } from '../item';
import { publishAll, type Verdict } from './batches';
import { type Content, readContent, withData } from './content';
import { DerivedIds } from './derivedIds';
import { awaitOutcome } from './outcome';

export const DEFAULT_RETRY_SECONDS = 120;

interface Draft extends Content {
	json: string;
	/** Whether a conflict on its id can only be an earlier try of this same item. */
	conflictIsDuplicate: boolean;
}

/** Publishes every good item, even if a bad one then fails the node. */
export async function publish(context: IExecuteFunctions, items: Item[]): Promise<Result[]> {
	if (items.length === 0) return [];
	const api = new Api(context);
	const ids = new DerivedIds(context);
	const [first] = items;
	const retrySeconds =
		first.optionalNumber('options.retrySeconds', 'Retry For') ?? DEFAULT_RETRY_SECONDS;
	const waitSeconds = first.optionalNumber('options.waitSeconds', 'Wait for Outcome') ?? 0;
	const failUnrouted = first.value('options.failUnrouted') === true;

	const drafts = await Promise.all(items.map((item) => orError(() => draft(item, ids))));
	const events = drafts.flatMap((event) => (event instanceof Error ? [] : [event.json]));
	const verdicts = (await publishAll(api, events, retrySeconds)).values();

	const deadline = Date.now() + waitSeconds * 1000;
	const finish = async (event: Draft): Promise<IDataObject | Error> => {
		const result = describe(event, verdicts.next().value as Verdict);
		if (result instanceof Error) return result;
		if (result.unrouted && failUnrouted) {
			return new Error(`No endpoint subscribes to ${event.type}: it is stored but not sent`);
		}
		return waitSeconds > 0 ? await withOutcome(api, event, result, deadline) : result;
	};
	const results: Array<IDataObject | Error> = [];
	for (const event of drafts) results.push(event instanceof Error ? event : await finish(event));
	warnOfUnrouted(context, results);
	return results;
}

function warnOfUnrouted(context: IExecuteFunctions, results: Array<IDataObject | Error>): void {
	const count = results.filter((result) => 'unrouted' in result && result.unrouted).length;
	if (count === 0) return;
	context.addExecutionHints({
		type: 'warning',
		location: 'outputPane',
		message: `${count} of ${results.length} events matched no endpoint, so they are stored but not sent. Check the event type and the partner.`,
	});
}

function draft(item: Item, ids: DerivedIds): Draft {
	const content = readContent(item, ids);
	const fields = {
		event_id: content.id,
		event_type: content.type,
		occurred_at: content.occurredAt,
		partner: content.partner,
		ordering_key: item.optionalText('options.orderingKey', 'Ordering Key'),
	};
	const conflictIsDuplicate = ids.sameInput && !item.has('eventId');
	return { ...content, json: withData(fields, content.data), conflictIsDuplicate };
}

function describe(event: Draft, verdict: Verdict): IDataObject | Error {
	const accepted = { status: 'accepted', event_id: event.id, event_type: event.type };
	if ('deliveries' in verdict) {
		const { duplicate, deliveries } = verdict;
		return { ...accepted, duplicate, deliveries, unrouted: deliveries === 0 };
	}
	if (verdict.status === 409 && event.conflictIsDuplicate) return { ...accepted, duplicate: true };
	return new Error(verdict.detail);
}

async function withOutcome(
	api: Api,
	event: Draft,
	result: IDataObject,
	deadline: number,
): Promise<IDataObject | Error> {
	const outcome = await orError(() => awaitOutcome(api, event, deadline));
	if (!(outcome instanceof Error)) return { ...result, ...outcome };
	return new Error(`${event.id} is published, but its outcome is unknown: ${outcome.message}`);
}
