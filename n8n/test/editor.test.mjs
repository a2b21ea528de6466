import assert from 'node:assert/strict';
import { test } from 'node:test';

import { withPage } from './support/browser.mjs';
import { startReceiver } from './support/receiver.mjs';
import { hookwax, n8n } from './support/stack.mjs';
import { shipped } from './support/workflows.mjs';

// HOOKWAX_SCREENSHOT=FILE saves the picture that the guide shows.
test('the editor shows the node and runs it', async (t) => {
	const endpoint = await hookwax.addEndpoint((await startReceiver()).url, 'invoice.paid');
	t.after(() => hookwax.call('DELETE', `/v1/endpoints/${endpoint.id}`));
	const workflow = await n8n.save(shipped('publish-event', { 'INV-1042': 'INV-1041' }));

	await withPage({ viewport: { width: 1400, height: 720 } }, async (page) => {
		const [name, value] = n8n.cookie.split('=');
		await page.context().addCookies([{ name, value, url: n8n.url }]);
		await page.goto(`${n8n.url}/workflow/${workflow.id}`);
		await page.locator('[data-node-name="Publish"]').first().dblclick();
		await page.locator('[data-test-id="node-execute-button"]').first().click();
		await page.getByText('INV-1041:paid').first().waitFor();
		await page.getByText('accepted', { exact: true }).waitFor();
		const path = process.env.HOOKWAX_SCREENSHOT;
		if (path) await page.screenshot({ path });
	});

	assert.equal((await hookwax.delivery('INV-1041:paid', 'delivered')).endpoint_id, endpoint.id);
});
