// One n8n and one Hookwax for all the tests, which run one after another.
import { mkdtempSync } from 'node:fs';
import { after } from 'node:test';

import { startHookwax } from './hookwax.mjs';
import { startN8n } from './n8n.mjs';

export const SECRET = 'test-secret';
export const PREVIOUS_SECRET = 'previous-secret';

export const dir = mkdtempSync(`${process.env.HOOKWAX_TEST_DIR}/`);
export const [hookwax, n8n] = await Promise.all([startHookwax(dir), startN8n(dir)]);

n8n.credentials = {
	...(await n8n.credential(
		'hookwaxApi',
		{ url: `${hookwax.url}/`, apiKey: hookwax.key },
		'Hookwax account',
	)),
	...(await n8n.credential('hookwaxSecretApi', {
		secret: SECRET,
		previousSecret: PREVIOUS_SECRET,
	})),
};

after(() => Promise.all([hookwax.service.kill(), n8n.service.kill()]));
