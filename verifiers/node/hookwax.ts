// Receives Hookwax webhooks in Node.js. Copy this file into your project; it needs no package.
//
// `expressHandler` and `fetchHandler` do everything. For another framework, call `receiver`.
// `authenticate` and `readEvent` are the checks that need no store.
import { createHash, createHmac, timingSafeEqual } from 'crypto';

const WINDOW_SECONDS = 300;
const MAX_BODY_BYTES = 2 * 1024 * 1024;
/** How long a crashed handler blocks its event. Work that takes longer must call `renew`. */
const CLAIM_SECONDS = 60;

export interface WebhookRequest {
  /** Whether it came over HTTPS, to you or to a proxy that you trust. */
  secure: boolean;
  method: string;
  /** As on the request line, not decoded. A query is ignored. */
  path: string;
  /** By lower-case name. */
  headers: Record<string, string | string[] | undefined>;
  /** The bytes as they arrived. */
  body: Uint8Array;
}

export interface WebhookEvent {
  event_id: string;
  event_type: string;
  occurred_at: string;
  data: unknown;
}

export interface Answer {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** Expiring keys, shared by all your replicas. Each call must be atomic. */
export interface Store {
  /** Stores the value and returns null, or returns the live value that is already there. */
  add(key: string, value: string, seconds: number): Promise<string | null>;
  /** Replaces the value only if it is still `expected`. With 0 seconds, the key is removed. */
  replace(key: string, expected: string, value: string, seconds: number): Promise<void>;
}

export interface SignatureOptions {
  /** More than one while a secret is being rotated. */
  secrets: string[];
  /** The path that the sender signs, if a proxy rewrites it on the way. */
  publicPath?: string;
  /** For local development only. */
  allowHttp?: boolean;
  windowSeconds?: number;
  /** Unix seconds. */
  now?: () => number;
}

export interface Options extends SignatureOptions {
  store: Store;
  /** Keeps receivers that share a store apart. */
  namespace?: string;
  /** How long an event id is remembered. It must cover the latest replay of a dead letter. */
  rememberSeconds?: number;
  /** 202 says that the work is only queued. */
  status?: 200 | 202;
  onStoreError?: (error: unknown) => void;
}

/**
 * Does the work. Throw a `Refusal` to refuse the event, or anything else to have it sent again.
 * `JSON.parse` rounds integers past 2^53, so read those from `body`.
 */
export type Handler = (
  event: WebhookEvent,
  context: { body: Uint8Array; renew: () => Promise<void> },
) => Promise<void> | void;

export class Refusal extends Error {
  readonly status: number;
  readonly check: string;

  constructor(status: number, check: string, detail: string) {
    super(detail);
    this.status = status;
    this.check = check;
  }

  answer(): Answer {
    const body = JSON.stringify({ status: 'refused', check: this.check, detail: this.message });
    return json(this.status, body, this.status === 503 ? { 'Retry-After': '10' } : {});
  }
}

/** Checks the transport, headers, timestamp and signature. The nonce is yours to record. */
export function authenticate(
  request: WebhookRequest,
  options: SignatureOptions,
): { nonce: string; path: string } {
  requireSecrets(options.secrets);
  if (!request.secure && !options.allowHttp) throw new Refusal(403, 'https', 'HTTPS is required');

  const header = (name: string, pattern: RegExp): string => {
    const value = headerText(request, name);
    if (pattern.test(value)) return value;
    throw new Refusal(401, 'headers', `${name} is missing, repeated or malformed`);
  };
  const timestamp = header('x-timestamp', /^[0-9]{1,15}$/);
  const nonce = header('x-nonce', /^[!-~]{1,128}$/);
  const signature = Buffer.from(header('x-signature', /^[0-9a-f]{64}$/i), 'hex');

  const skew = Math.abs((options.now?.() ?? Math.floor(Date.now() / 1000)) - Number(timestamp));
  if (!(skew <= (options.windowSeconds ?? WINDOW_SECONDS))) {
    throw new Refusal(401, 'timestamp', `the timestamp is ${skew} s from this clock`);
  }

  const path = options.publicPath ?? request.path.replace(/\?.*/s, '');
  const head = `${request.method}\n${path}\n${timestamp}\n${nonce}\n`;
  const matches = (secret: string): boolean =>
    timingSafeEqual(createHmac('sha256', secret).update(head).update(request.body).digest(), signature);
  if (!options.secrets.some(matches)) {
    const hint = 'check the path, the raw body and the secret, where a final newline counts';
    throw new Refusal(401, 'signature', `the signature does not match for ${path}: ${hint}`);
  }
  return { nonce, path };
}

/** Checks the envelope, and that the unsigned `Idempotency-Key` agrees with it. */
export function readEvent(request: WebhookRequest): WebhookEvent {
  const event = parseJson(request.body);
  if (!isEnvelope(event)) {
    throw new Refusal(400, 'envelope', 'expected JSON with event_id, event_type, occurred_at and data');
  }
  if (headerText(request, 'idempotency-key') !== event.event_id) {
    throw new Refusal(400, 'idempotency_key', 'Idempotency-Key must equal event_id');
  }
  return event;
}

/** All the checks, in order, around `handle`. */
export function receiver(options: Options, handle: Handler): (request: WebhookRequest) => Promise<Answer> {
  requireSecrets(options.secrets);
  const { store, namespace = 'hookwax', rememberSeconds = 30 * 86_400, status = 200 } = options;
  const nonceSeconds = 2 * (options.windowSeconds ?? WINDOW_SECONDS) + 60;

  const add: Store['add'] = (...entry) =>
    store.add(...entry).catch((error: unknown) => {
      options.onStoreError?.(error);
      throw new Refusal(503, 'store', 'the store is unavailable');
    });
  // By now the work has begun, and failing the request could only make it happen twice.
  const replace: Store['replace'] = (...change) =>
    store.replace(...change).catch((error: unknown) => options.onStoreError?.(error));

  const receive = async (request: WebhookRequest): Promise<Answer> => {
    const { nonce, path } = authenticate(request, options);
    if ((await add(`${namespace}:nonce:${nonce}`, 'seen', nonceSeconds)) !== null) {
      throw new Refusal(401, 'nonce', 'this nonce was used before');
    }
    const event = readEvent(request);

    // A record is "HASH working NONCE" while the work runs, then "HASH STATUS RESPONSE".
    const key = `${namespace}:event:${path} ${event.event_id}`;
    const hash = createHash('sha256').update(request.body).digest('hex');
    const claim = `${hash} working ${nonce}`;
    const record = await add(key, claim, CLAIM_SECONDS);
    if (record !== null) return repeat(record, hash);

    const renew = (): Promise<void> => replace(key, claim, claim, CLAIM_SECONDS);
    const work = async (): Promise<void> => handle(event, { body: request.body, renew });
    await work().catch(async (error: unknown) => {
      await replace(key, claim, claim, 0);
      throw error;
    });
    const body = JSON.stringify({ status: 'accepted', event_id: event.event_id });
    await replace(key, claim, `${hash} ${status} ${body}`, rememberSeconds);
    return json(status, body);
  };
  return (request) => receive(request).catch(answerRefusal);
}

interface ExpressRequest extends Omit<WebhookRequest, 'body'> {
  originalUrl: string;
  body?: unknown;
  readableEnded: boolean;
  iterator(options: { destroyOnReturn: boolean }): AsyncIterable<Uint8Array>;
}

interface ExpressResponse {
  writeHead(status: number, headers: Record<string, string>): { end(body: string): unknown };
}

/** Mount it before `express.json()`. Behind a proxy that ends TLS, set `trust proxy`. */
export function expressHandler(
  options: Options,
  handle: Handler,
): (request: ExpressRequest, response: ExpressResponse, next: (error: unknown) => void) => void {
  const receive = receiver(options, handle);
  const respond = async (request: ExpressRequest): Promise<Answer> => {
    const { secure, method, originalUrl: path, headers, body } = request;
    if (body instanceof Uint8Array) return receive({ secure, method, path, headers, body });
    if (request.readableEnded) throw new Error('raw body needed: mount this route before any body parser');
    const raw = await readBody(request.iterator({ destroyOnReturn: false }));
    return receive({ secure, method, path, headers, body: raw });
  };
  return (request, response, next) => {
    respond(request)
      .catch(answerRefusal)
      .then(({ status, headers, body }) => response.writeHead(status, headers).end(body))
      .catch(next);
  };
}

/**
 * For Next.js, Hono, Bun, Deno and whatever else hands you a `Request`. Behind a proxy that ends
 * TLS and sets `X-Forwarded-Proto`, set `trustProxy`.
 */
export function fetchHandler(
  options: Options & { trustProxy?: boolean },
  handle: Handler,
): (request: Request) => Promise<Response> {
  const receive = receiver(options, handle);
  return async (request) => {
    if (request.bodyUsed) throw new Error('raw body needed: something has read this request already');
    const { protocol, pathname: path } = new URL(request.url);
    const headers = Object.fromEntries(request.headers);
    const secure =
      protocol === 'https:' || (options.trustProxy === true && headers['x-forwarded-proto'] === 'https');
    const answer = await readBody(request.body ?? [])
      .then((body) => receive({ secure, method: request.method, path, headers, body }))
      .catch(answerRefusal);
    return new Response(answer.body, answer);
  };
}

function repeat(record: string, hash: string): Answer {
  const [firstHash, status, body = ''] = record.split(' ');
  if (firstHash !== hash) throw new Refusal(422, 'conflict', 'this event_id came with another body');
  if (status === 'working') throw new Refusal(503, 'in_progress', 'this event is being handled');
  return json(Number(status), body, { 'Idempotent-Replayed': 'true' });
}

async function readBody(stream: AsyncIterable<Uint8Array> | Uint8Array[]): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new Refusal(413, 'size', `the body is over ${MAX_BODY_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A repeated header is joined by ", ", which none of the checks lets through. */
function headerText(request: WebhookRequest, name: string): string {
  return [request.headers[name] ?? ''].flat().join(', ');
}

function parseJson(body: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(body));
  } catch {
    return undefined;
  }
}

function isEnvelope(value: unknown): value is WebhookEvent {
  const event: Partial<Record<keyof WebhookEvent, unknown>> = value ?? {};
  return (
    Object.keys(event).sort().join() === 'data,event_id,event_type,occurred_at' &&
    [event.event_id, event.event_type, event.occurred_at].every((text) => typeof text === 'string' && text) &&
    /^[!-~]{1,255}$/.test(String(event.event_id))
  );
}

function requireSecrets(secrets: string[]): void {
  if (secrets.length === 0 || !secrets.every(Boolean)) throw new Error('a webhook secret is unset or empty');
}

function answerRefusal(error: unknown): Answer {
  if (error instanceof Refusal) return error.answer();
  throw error;
}

function json(status: number, body: string, headers: Record<string, string> = {}): Answer {
  return { status, headers: { 'Content-Type': 'application/json', ...headers }, body };
}
