import type { IDataObject, IWebhookFunctions, IWebhookResponseData } from 'n8n-workflow';

import type { SecretCredential } from '../shared/secret';
import { Memory, NAMESPACE } from './memory';
import { endpointSecret, hasServer } from './registration';
import { receiver, type Store, type WebhookEvent } from './verifier';

type Request = ReturnType<IWebhookFunctions['getRequestObject']>;

interface Options {
	allowHttp?: boolean;
	includeRawBody?: boolean;
	signedPath?: string;
}

const memories = new Map<string, Memory>();

/** Runs the receiver's checks, and starts the workflow only for an event that is signed and new. */
export async function receive(context: IWebhookFunctions): Promise<IWebhookResponseData> {
	const request = context.getRequestObject();
	const response = context.getResponseObject();
	const options = context.getNodeParameter('options', {}) as Options;
	const publicUrl = new URL(context.getNodeWebhookUrl('default') as string);
	const staticData = context.getWorkflowStaticData('node');
	const memory = memoryOf(context, staticData);
	// n8n keeps no raw bytes of a multipart body, which then fails the signature like any forgery.
	const body = request.rawBody ?? Buffer.alloc(0);

	let event: WebhookEvent | undefined;
	let record: Parameters<Store['replace']> | undefined;
	const answer = await receiver(
		{
			secrets: await secrets(context),
			namespace: NAMESPACE,
			publicPath: options.signedPath || publicPath(request, publicUrl),
			// A server sends plain HTTP only into networks that its operator has allowed.
			allowHttp: hasServer(context) || options.allowHttp || isLocal(request),
			store: {
				add: (...entry) => memory.add(...entry),
				// Held back: the event is not done until n8n has saved its execution.
				replace: async (...change) => void (record = change),
			},
		},
		(accepted) => void (event = accepted),
	)({
		secure: isSecure(request, publicUrl),
		method: request.method,
		path: request.originalUrl,
		headers: request.headers,
		body,
	});
	if (!event || !record) {
		response.writeHead(answer.status, answer.headers).end(answer.body);
		return { noWebhookResponse: true };
	}

	const [key, claim, done, seconds] = record;
	// If n8n answers with an error instead, the claim is still there, and must not block the retry.
	response.once('finish', () => void memory.replace(key, claim, claim, 0));
	const json = { ...event, ...(options.includeRawBody && { raw_body: body.toString() }) };
	return {
		workflowData: [[{ json: json as IDataObject }]],
		// n8n reads this after it has saved the execution, just before it saves static data and
		// answers. It has no other hook for that moment, and it loses static data written earlier.
		get webhookResponse(): IDataObject {
			void memory.replace(key, claim, done, seconds);
			memory.save(staticData);
			return JSON.parse(answer.body);
		},
	};
}

function memoryOf(context: IWebhookFunctions, staticData: IDataObject): Memory {
	// In the editor, people send the same sample again and again.
	if (context.getMode() === 'manual') return new Memory({});
	const trigger = `${context.getWorkflow().id} ${context.getNode().id}`;
	const memory = memories.get(trigger) ?? new Memory(staticData);
	memories.set(trigger, memory);
	return memory;
}

async function secrets(context: IWebhookFunctions): Promise<string[]> {
	if (hasServer(context)) return [await endpointSecret(context)];
	const { secret, previousSecret } =
		await context.getCredentials<SecretCredential>('hookwaxSecretApi');
	return previousSecret ? [secret, previousSecret] : [secret];
}

/**
 * The path that arrived, behind whatever prefix a proxy took off. The public URL alone will not do,
 * because n8n gives the production URL even while it listens for a test event.
 */
function publicPath(request: Request, publicUrl: URL): string {
	const path = request.originalUrl.split('?')[0];
	const depth = path.replace(/\/$/, '').split('/').length - 1;
	return publicUrl.pathname.split('/').slice(0, -depth).join('/') + path;
}

/** n8n seldom ends TLS itself, so the proxy's word counts, or else the public URL's. */
function isSecure(request: Request, publicUrl: URL): boolean {
	const forwarded = request.headers['x-forwarded-proto'];
	if (forwarded) return String(forwarded).startsWith('https');
	return request.secure || publicUrl.protocol === 'https:';
}

function isLocal(request: Request): boolean {
	const loopback = /^(::1$|(::ffff:)?127\.)/.test(request.socket.remoteAddress ?? '');
	return loopback && !request.headers['x-forwarded-proto'];
}
