import type { IDataObject } from 'n8n-workflow';

import type { Api } from '../../shared/api';
import type { Content } from './content';

const FIRST_POLL_MS = 50;
const LONGEST_POLL_MS = 2000;
/** An event's outcome is the first of these that any of its deliveries has. */
const WORST_FIRST = ['pending', 'dead', 'discarded', 'delivered'];

/** Waits until no delivery is pending, or the deadline has passed. */
export async function awaitOutcome(
	api: Api,
	event: Content,
	deadline: number,
): Promise<IDataObject> {
	for (let wait = FIRST_POLL_MS; ; wait = Math.min(2 * wait, LONGEST_POLL_MS)) {
		const { deliveries } = await api.call<{ deliveries: IDataObject[] }>(
			'GET',
			`/v1/events/${encodeURIComponent(event.id)}`,
			{ query: { partner: event.partner }, retrySeconds: (deadline - Date.now()) / 1000 },
		);
		const outcome = WORST_FIRST.find((worst) => deliveries.some(({ status }) => status === worst));
		const left = deadline - Date.now();
		if (outcome !== 'pending' || left <= 0)
			return { outcome: outcome ?? 'unrouted', outcomes: deliveries };
		await api.pause(Math.min(wait, left));
	}
}
