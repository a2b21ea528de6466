import { NodeOperationError, sleep } from 'n8n-workflow';
import type {
	IDataObject,
	IExecuteFunctions,
	IHookFunctions,
	IHttpRequestMethods,
	ILoadOptionsFunctions,
	IN8nHttpFullResponse,
	INode,
	NodeApiError,
} from 'n8n-workflow';

const TIMEOUT_MS = 30_000;
const MAX_PAGE = 1000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

type Context = IExecuteFunctions | IHookFunctions | ILoadOptionsFunctions;

export interface ApiCredential {
	url: string;
	apiKey: string;
}

export interface Request {
	query?: IDataObject;
	/** A string is JSON already, and is sent as it is so that long numbers keep their digits. */
	body?: IDataObject | string;
	/** Only for calls that are safe to repeat. */
	retrySeconds?: number;
}

export interface Reply {
	/** 0 when there was no answer. */
	status: number;
	body: IDataObject;
	retryAfterMs: number;
}

export interface Page<T> {
	items: T[];
	next: string | null;
}

export const succeeded = ({ status }: Reply): boolean => status >= 200 && status < 300;

const mayPass = ({ status }: Reply): boolean => [0, 408, 429].includes(status) || status >= 500;

export const problem = ({ status, body }: Reply): string =>
	String(
		body.detail ?? `The server answered ${status}, but not as Hookwax does: check the Server URL`,
	);

/** n8n's errors swap a message that names a network error for a vaguer one; this keeps it. */
export function nodeError(node: INode, message: string, itemIndex?: number): NodeOperationError {
	return Object.assign(new NodeOperationError(node, message, { itemIndex }), { message });
}

/** The Hookwax server of the node's credential. */
export class Api {
	constructor(private readonly context: Context) {}

	/** The body of a successful answer. Any other answer is thrown. */
	async call<T = IDataObject>(
		method: IHttpRequestMethods,
		path: string,
		request: Request = {},
	): Promise<T> {
		const reply = await this.send(method, path, request);
		if (!succeeded(reply)) throw nodeError(this.context.getNode(), problem(reply));
		return reply.body as T;
	}

	async list<T = IDataObject>(
		path: string,
		query: IDataObject,
		limit = Infinity,
	): Promise<Array<NoInfer<T>>> {
		const items: T[] = [];
		let after: string | undefined;
		do {
			const page = await this.call<Page<T>>('GET', path, {
				query: { ...query, after, limit: Math.min(MAX_PAGE, limit - items.length) },
			});
			items.push(...page.items);
			after = page.next ?? undefined;
		} while (after !== undefined && items.length < limit);
		return items;
	}

	/** The last answer, whatever it was. */
	async send(method: IHttpRequestMethods, path: string, request: Request): Promise<Reply> {
		const deadline = Date.now() + (request.retrySeconds ?? 0) * 1000;
		for (let backoff = FIRST_RETRY_MS; ; backoff = Math.min(2 * backoff, LONGEST_RETRY_MS)) {
			const reply = await this.sendOnce(method, path, request);
			const wait = Math.max(reply.retryAfterMs, backoff) + Math.random() * FIRST_RETRY_MS;
			if (!mayPass(reply) || Date.now() + wait > deadline) return reply;
			await this.pause(wait);
		}
	}

	/** Ends early, with an error, when the execution is stopped. */
	async pause(ms: number): Promise<void> {
		const { context } = this;
		await sleep(
			ms,
			'getExecutionCancelSignal' in context ? context.getExecutionCancelSignal() : undefined,
		);
	}

	private async sendOnce(
		method: IHttpRequestMethods,
		path: string,
		{ query, body }: Request,
	): Promise<Reply> {
		const server = await this.serverUrl();
		let response: IN8nHttpFullResponse;
		try {
			response = await this.context.helpers.httpRequestWithAuthentication.call(
				this.context,
				'hookwaxApi',
				{
					method,
					url: server + path,
					qs: query,
					headers: { 'Content-Type': 'application/json' },
					body: body && Buffer.from(typeof body === 'string' ? body : JSON.stringify(body)),
					timeout: TIMEOUT_MS,
					returnFullResponse: true,
					ignoreHttpStatusErrors: true,
					disableFollowRedirect: true,
				},
			);
		} catch (error) {
			// Only the text is kept: the error itself carries the request, and so the key.
			const { messages, message } = error as NodeApiError;
			const detail = `No answer from Hookwax at ${new URL(server).host}: ${messages?.[0] ?? message}`;
			return { status: 0, body: { detail }, retryAfterMs: 0 };
		}
		const { statusCode: status, headers } = response;
		const retryAfterMs = Number(headers['retry-after']) * 1000 || 0;
		if (response.body instanceof Object) {
			return { status, body: response.body as IDataObject, retryAfterMs };
		}
		if (status === 204) return { status, body: {}, retryAfterMs };
		// A page from a proxy or another program, which says nothing of the request, even with a 200.
		const detail = `${new URL(server).host} answered ${status}, but not as Hookwax does: check the credential's Server URL`;
		return { status: status < 300 ? 502 : status, body: { detail }, retryAfterMs };
	}

	private async serverUrl(): Promise<string> {
		const { url } = await this.context.getCredentials<ApiCredential>('hookwaxApi');
		const server = url.trim().replace(/\/+$/, '');
		if (/^https?:\/\//i.test(server) && URL.canParse(server)) return server;
		const message = "The credential's Server URL must look like http://127.0.0.1:8470";
		throw new NodeOperationError(this.context.getNode(), message);
	}
}
