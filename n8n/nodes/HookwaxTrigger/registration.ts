// The trigger's own endpoint on the server. It is found by name and its secret is computed, so n8n
// stores nothing that a crash could lose or an exported workflow could leak.
import { createHash, createHmac } from 'crypto';
import type { IHookFunctions, IWebhookFunctions } from 'n8n-workflow';

import { Api, type ApiCredential } from '../shared/api';
import { names } from '../shared/names';

type Context = IHookFunctions | IWebhookFunctions;

/** n8n answers 404 while it starts. 401 follows a change of API key, until the next publishing. */
const RETRY_STATUSES = [401, 404];
/** Each request starts an execution, and n8n slows down when given many at once. */
const MAX_IN_FLIGHT = 16;

interface Endpoint {
	id: string;
	url: string;
	partner?: string | null;
}

export function hasServer(context: Context): boolean {
	return context.getNodeParameter('source') === 'server';
}

export async function endpointSecret(context: Context): Promise<string> {
	const { apiKey } = await context.getCredentials<ApiCredential>('hookwaxApi');
	const hmac = createHmac('sha256', apiKey.trim()).update(`trigger secret ${triggerName(context)}`);
	return `whsec_${hmac.digest('base64')}`;
}

/** Makes the endpoint, or brings it up to date and lets its waiting events go. */
export async function register(context: IHookFunctions): Promise<void> {
	const api = new Api(context);
	const testing = context.getMode() === 'manual';
	const name = testing ? testName(context) : triggerName(context);
	const partner = partnerOf(context);
	const secret = await endpointSecret(context);
	const eventTypes = names(context.getNodeParameter('eventTypes'));
	const settings = {
		url: context.getNodeWebhookUrl('default'),
		event_types: eventTypes.length > 0 ? eventTypes : ['*'],
		// The workflow is the operator's own, so it may see what another endpoint sees.
		shared: partner ? undefined : true,
		ordered: context.getNodeParameter('options.ordered', false) as boolean,
		require_ack: true,
		retry: 'patient',
		retry_statuses: RETRY_STATUSES,
		max_in_flight: context.getNodeParameter('options.maxInFlight', MAX_IN_FLIGHT) as number,
	};

	const existing = await find(context, name);
	if (!existing) {
		await api.call('POST', '/v1/endpoints', { body: { ...settings, name, partner, secret } });
		return;
	}
	const path = `/v1/endpoints/${existing.id}`;
	await api.call('PATCH', path, { body: settings });
	await api.call('POST', `${path}/rotate-secret`, { body: { secret, overlap_seconds: 0 } });
	await api.call('POST', `${path}/resume`);
}

/** Deletes a test's endpoint. The real one is only paused, so that it keeps what comes meanwhile. */
export async function unregister(context: IHookFunctions): Promise<void> {
	const api = new Api(context);
	// Only the URL tells the end of a test from the end of the published workflow.
	const url = new URL(context.getNodeWebhookUrl('default') as string).href;
	const test = await find(context, testName(context));
	if (test?.url === url) await api.call('DELETE', `/v1/endpoints/${test.id}`);
	const published = await find(context, triggerName(context));
	if (published?.url === url) await api.call('POST', `/v1/endpoints/${published.id}/pause`);
}

async function find(context: IHookFunctions, name: string): Promise<Endpoint | undefined> {
	const api = new Api(context);
	// A partner's key acts for that partner whether or not the node names it.
	const partner = partnerOf(context) ?? (await api.call('GET', '/v1/me')).partner ?? undefined;
	const endpoints = await api.list<Endpoint>('/v1/endpoints', { name, partner });
	return endpoints.find((endpoint) => (endpoint.partner ?? undefined) === partner);
}

function partnerOf(context: IHookFunctions): string | undefined {
	return (context.getNodeParameter('options.partner', '') as string) || undefined;
}

/** The instance is part of it, so that a copy of the workflow on staging gets its own endpoint. */
function triggerName(context: Context): string {
	const node = createHash('sha256').update(`${context.getInstanceId()} ${context.getNode().id}`);
	return `n8n-${context.getWorkflow().id}-${node.digest('hex').slice(0, 8)}`;
}

function testName(context: Context): string {
	return `${triggerName(context)}-test`;
}
