// Sends many events in few requests, so that a refused event fails alone.
import { type Api, problem, type Reply, succeeded } from '../../shared/api';

const MAX_EVENTS = 1000;
/** A quarter of what the API takes, which keeps a request short on a slow link. */
const MAX_BYTES = 4 * 1024 * 1024;

export interface Accepted {
	duplicate: boolean;
	deliveries: number;
}

export interface Refused {
	status: number;
	detail: string;
}

export type Verdict = Accepted | Refused;

interface Entry {
	json: string;
	verdict?: Verdict;
}

/** One verdict for each event. Batches go one at a time, because ordering keys depend on it. */
export async function publishAll(
	api: Api,
	events: string[],
	retrySeconds: number,
): Promise<Verdict[]> {
	const entries: Entry[] = events.map((json) => ({ json }));
	// What would stop any batch, such as an outage. The batches behind it do not wait for it again.
	let obstacle: Refused | undefined;

	const publish = async (batch: Entry[]): Promise<void> => {
		if (batch.length === 0 || obstacle) return;
		const body = `[${batch.map(({ json }) => json).join(',')}]`;
		const reply = await api.send('POST', '/v1/events', { body, retrySeconds });
		const refused = { status: reply.status, detail: problem(reply) };
		if (recordVerdicts(batch, reply)) {
			await publish(batch.filter(({ verdict }) => !verdict));
		} else if (![400, 413].includes(reply.status)) {
			obstacle = refused;
		} else if (batch.length === 1) {
			batch[0].verdict = refused;
		} else {
			// Refused with no index, as by a proxy with a lower size limit.
			const half = Math.ceil(batch.length / 2);
			await publish(batch.slice(0, half));
			await publish(batch.slice(half));
		}
	};

	for (const batch of split(entries)) await publish(batch);
	return entries.map(({ verdict }) => verdict ?? (obstacle as Refused));
}

/** False if the reply speaks of no event in particular. */
function recordVerdicts(batch: Entry[], reply: Reply): boolean {
	const { results, errors } = reply.body as {
		results?: Accepted[];
		errors?: Array<Refused & { index: number }>;
	};
	if (succeeded(reply)) {
		results?.forEach((result, index) => (batch[index].verdict = result));
	} else {
		errors?.forEach((error) => (batch[error.index].verdict = error));
	}
	return batch.some(({ verdict }) => verdict);
}

function* split(entries: Entry[]): Generator<Entry[]> {
	let batch: Entry[] = [];
	let bytes = 0;
	for (const entry of entries) {
		const size = Buffer.byteLength(entry.json) + 1;
		if (batch.length === MAX_EVENTS || bytes + size > MAX_BYTES) {
			yield batch;
			batch = [];
			bytes = 0;
		}
		batch.push(entry);
		bytes += size;
	}
	yield batch;
}
