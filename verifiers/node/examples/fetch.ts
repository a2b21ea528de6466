// WEBHOOK_SECRETS=... ALLOW_HTTP=1 node examples/fetch.ts
// In a Next.js route file, this is `export const POST = fetchHandler(...)`.
import { serve } from '@hono/node-server';
import { fetchHandler } from '../hookwax.ts';
import { options, port } from './options.ts';

const webhooks = fetchHandler(options, (event) => {
  console.log('handled', event.event_id);
});

serve({ fetch: webhooks, hostname: '127.0.0.1', port });
