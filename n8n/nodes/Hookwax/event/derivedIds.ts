import { createHash } from 'crypto';
import type { IExecuteFunctions } from 'n8n-workflow';

/**
 * Event ids for one run of a node, for items that have no business key. They are the same when n8n
 * runs an item again, and differ between items, loop runs, nodes and executions.
 */
export class DerivedIds {
	/**
	 * Whether the nodes upstream have surely run only once. If so, an id that the server knows with
	 * other data is this same item, whose expressions (`$now`, say) came out differently this time.
	 */
	readonly sameInput: boolean;

	private readonly run: string;

	private readonly counts = new Map<string, number>();

	constructor(context: IExecuteFunctions) {
		const { $execution, $runIndex } = context.getWorkflowDataProxy(0);
		// A retry has a new execution id. The random token in the resume URL is the one unique value
		// that n8n saves before the first node runs and hands on to retries, also after a crash.
		const token = new URL($execution.resumeUrl).search;
		// Node context survives a retry, but not a crash.
		const kept = context.getContext('node');
		kept.origin ??= digest([token || context.getExecutionId()]);
		kept.sameInput ??= context.getMode() !== 'retry';
		// After a crash n8n may put a made-up run on record, so a retry's first run is not always 0.
		kept.firstRun ??= $runIndex;
		this.sameInput = kept.sameInput;
		this.run = digest([kept.origin, context.getNode().id, String($runIndex - kept.firstRun)]);
	}

	/**
	 * Counts items of equal content rather than using the position, because after a crash the nodes
	 * upstream run again and may give other items, or the same ones in another order.
	 */
	next(content: string[]): string {
		const key = digest([this.run, ...content]);
		const count = this.counts.get(key) ?? 0;
		this.counts.set(key, count + 1);
		return `n8n-${key}-${count}`;
	}
}

function digest(parts: string[]): string {
	return createHash('sha256').update(parts.join('\0')).digest('hex').slice(0, 32);
}
