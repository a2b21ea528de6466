import { NodeOperationError } from 'n8n-workflow';
import type { IDataObject, IExecuteFunctions, INode, INodeExecutionData } from 'n8n-workflow';

import { nodeError } from '../shared/api';

/** What became of one input item. */
export type Result = IDataObject | IDataObject[] | Error;

/** Gives one result for each item, or fewer if it stops at an error. */
export type Operation = (context: IExecuteFunctions, items: Item[]) => Promise<Result[]>;

const hasExpression = (value: unknown): boolean =>
	typeof value === 'string'
		? value.startsWith('=')
		: value instanceof Object && Object.values(value).some(hasExpression);

const isBlank = (value: unknown): boolean => value === undefined || value === null || value === '';

/** One input item, and the node's parameters as they are for that item. */
export class Item {
	private constructor(
		private readonly context: IExecuteFunctions,
		readonly node: INode,
		private readonly index: number,
		readonly json: IDataObject,
	) {}

	static all(context: IExecuteFunctions): Item[] {
		const node = context.getNode();
		return context.getInputData().map(({ json }, index) => new Item(context, node, index, json));
	}

	/** Undefined for a parameter that is not set. A dot leads into a collection. */
	value(name: string): unknown {
		const typed = this.typed(name);
		// Asking n8n costs more than all the rest of publishing an item, so only expressions go there.
		return hasExpression(typed) ? this.context.getNodeParameter(name, this.index, null) : typed;
	}

	/** Whether the user filled this field in, or added it to a collection. */
	has(name: string): boolean {
		return name.includes('.') ? this.typed(name) !== undefined : !isBlank(this.typed(name));
	}

	text(name: string, label: string): string {
		const value = this.value(name);
		if (isBlank(value)) throw this.error(`${label} is empty`);
		if (typeof value === 'object') throw this.error(`${label} must be text or a number`);
		return String(value);
	}

	/** An expression that finds nothing is an error: leaving out a partner would misroute an event. */
	optionalText(name: string, label: string): string | undefined {
		return this.has(name) ? this.text(name, label) : undefined;
	}

	optionalNumber(name: string, label: string): number | undefined {
		if (!this.has(name)) return undefined;
		const value = Number(this.text(name, label));
		if (!(value >= 0)) throw this.error(`${label} must be a number, 0 or more`);
		return value;
	}

	/** An id as one segment of a URL's path. */
	segment(name: string, label: string): string {
		const id = this.text(name, label);
		if (id === '.' || id === '..') throw this.error(`${label} cannot be "${id}"`);
		return encodeURIComponent(id);
	}

	/** RFC 3339. n8n's date picker gives no offset, and means the workflow's time zone. */
	optionalTime(name: string, label: string): string | undefined {
		if (!this.has(name)) return undefined;
		// An expression such as `$now` gives a date object.
		const date = this.value(name) as { toJSON?: () => string } | null;
		const text = date?.toJSON?.() ?? this.text(name, label);
		if (!/^\d{4}-\d\d-\d\d([T ][\d:.]+)?$/.test(text)) return text;
		const local = `{{ DateTime.fromISO('${text.replace(' ', 'T')}').toISO() }}`;
		return String(this.context.evaluateExpression(local, this.index) ?? text);
	}

	/** JSON text. Text is checked but never parsed and rewritten, so long numbers keep their digits. */
	jsonText(name: string, label: string): string {
		const value = this.value(name);
		if (isBlank(value)) throw this.error(`${label} is empty`);
		if (typeof value !== 'string') return this.stringify(value, label);
		try {
			JSON.parse(value);
		} catch (error) {
			throw this.error(`${label} is not valid JSON: ${(error as Error).message}`);
		}
		return value.trim();
	}

	stringify(value: unknown, label: string): string {
		const text = JSON.stringify(value);
		if (!text.includes('null')) return text;
		return JSON.stringify(value, (key: string, member: unknown) => {
			if (typeof member !== 'number' || Number.isFinite(member)) return member;
			throw this.error(`${label} has ${member} in "${key}", which JSON cannot hold`);
		});
	}

	/** How many results a Get Many operation is to return. */
	limit(): number | undefined {
		return this.value('returnAll') ? undefined : this.optionalNumber('limit', 'Limit');
	}

	error(message: string): NodeOperationError {
		return new NodeOperationError(this.node, message, { itemIndex: this.index });
	}

	private typed(name: string): unknown {
		const [outer, inner] = name.split('.');
		const value = this.node.parameters[outer];
		return inner === undefined ? value : (value as IDataObject | undefined)?.[inner];
	}
}

export async function orError<T>(work: () => T | Promise<T>): Promise<T | Error> {
	try {
		return await work();
	} catch (error) {
		return error instanceof Error ? error : new Error(String(error));
	}
}

/** An operation that takes the items one at a time. */
export function eachItem(
	run: (item: Item, context: IExecuteFunctions) => Result | Promise<Result>,
): Operation {
	return async (context, items) => {
		const results: Result[] = [];
		for (const item of items) {
			const result = await orError(() => run(item, context));
			results.push(result);
			if (result instanceof Error && !context.continueOnFail()) break;
		}
		return results;
	};
}

/** Links each result to its input item. An error fails the node, unless it is set to go on. */
export function output(context: IExecuteFunctions, results: Result[]): INodeExecutionData[] {
	return results.flatMap((result, item): INodeExecutionData[] => {
		if (!(result instanceof Error)) {
			return [result].flat().map((json) => ({ json, pairedItem: { item } }));
		}
		if (context.continueOnFail()) {
			return [{ json: { error: result.message }, pairedItem: { item } }];
		}
		throw nodeError(context.getNode(), result.message, item);
	});
}
