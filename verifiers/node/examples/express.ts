// WEBHOOK_SECRETS=... ALLOW_HTTP=1 node examples/express.ts
import express from 'express';
import { expressHandler } from '../hookwax.ts';
import { options, port } from './options.ts';

const app = express();
// Believe X-Forwarded-Proto only from the proxy that ends TLS.
app.set('trust proxy', 'loopback');

// The signature covers the raw bytes, so this route comes before any body parser.
app.post(
  '/webhooks',
  expressHandler(options, (event) => {
    console.log('handled', event.event_id);
  }),
);
app.use(express.json());

app.listen(port, '127.0.0.1');
