// n8n's static data is read for each request and overwritten whole, so it cannot decide which of two
// concurrent copies is first. This process's memory decides, and static data outlives a restart.
import { createHash } from 'crypto';
import type { IDataObject } from 'n8n-workflow';

import type { Store } from './verifier';

export const NAMESPACE = 'n8n';
const MAX_NONCES = 500_000;
const MAX_EVENTS = 100_000;
/** n8n rewrites all of static data for every event, so only the latest ones go there. */
const MAX_SAVED_EVENTS = 1000;

interface Entry {
	value: string;
	expires: number;
}

type Saved = [key: string, value: string, expires: number];

/** The nonces and event ids that one trigger has seen. No call waits, so each is atomic. */
export class Memory implements Store {
	private readonly nonces = new Map<string, Entry>();

	private readonly events = new Map<string, Entry>();

	private readonly latest: Saved[];

	constructor(staticData: IDataObject) {
		this.latest = JSON.parse(String(staticData.events ?? '[]'));
		for (const [key, value, expires] of this.latest) this.events.set(key, { value, expires });
	}

	async add(name: string, value: string, seconds: number): Promise<string | null> {
		const isNonce = name.startsWith(`${NAMESPACE}:nonce:`);
		const entries = isNonce ? this.nonces : this.events;
		const key = shorten(name);
		const now = Date.now();
		const known = entries.get(key);
		if (known && known.expires > now) return known.value;

		// Maps iterate oldest first. The oldest event gives way to a new one; a live nonce never does.
		for (const [oldest, { expires }] of entries) {
			if (expires > now && (isNonce || entries.size < MAX_EVENTS)) break;
			entries.delete(oldest);
		}
		if (isNonce && entries.size >= MAX_NONCES) throw new Error('too many live nonces');
		entries.delete(key);
		entries.set(key, { value, expires: now + seconds * 1000 });
		return null;
	}

	async replace(name: string, expected: string, value: string, seconds: number): Promise<void> {
		const key = shorten(name);
		if (this.events.get(key)?.value !== expected) return;
		const expires = Date.now() + seconds * 1000;
		this.events.set(key, { value, expires });
		if (seconds === 0) return;
		this.latest.push([key, value, expires]);
		if (this.latest.length > MAX_SAVED_EVENTS) this.latest.shift();
	}

	/** Writes all the latest events, so it does not matter which of two concurrent saves wins. */
	save(staticData: IDataObject): void {
		staticData.events = JSON.stringify(this.latest);
	}
}

function shorten(name: string): string {
	return createHash('sha256').update(name).digest().toString('base64url', 0, 16);
}
