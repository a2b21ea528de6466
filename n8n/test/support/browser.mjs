import { execFileSync } from 'node:child_process';

import { chromium } from 'playwright-core';

/** Runs `use` on a page of the system's Chromium that can reach only this machine. */
export async function withPage(options, use) {
	const executablePath = execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
	const browser = await chromium.launch({
		executablePath,
		args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
	});
	try {
		const page = await browser.newPage(options);
		page.setDefaultTimeout(180_000);
		await use(page);
	} finally {
		await browser.close();
	}
}
