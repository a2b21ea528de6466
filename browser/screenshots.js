// Makes the pictures in docs/images from `hookwax demo`.

import { fileURLToPath } from 'node:url';
import { launchChromium, runHookwax } from './support/programs.js';

const demo = await runHookwax(['demo', '--dashboard', '--pause=0'], /Dashboard +(\S+) /);
const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 } });
  const link = (name) => page.getByRole('link', { name }).first().click();
  const save = async (name, height) => {
    await page.setViewportSize({ width: 1280, height });
    await page.waitForLoadState();
    await page.mouse.move(0, 0);
    await page.screenshot({
      path: fileURLToPath(new URL(`../docs/images/${name}.png`, import.meta.url)),
    });
  };
  await page.goto(demo.found);
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.getByRole('heading', { name: 'Overview' }).waitFor();
  await save('overview', 900);
  await link('Dead letters');
  await save('dead-letters', 560);
  await link('Inspect');
  await page.emulateMedia({ colorScheme: 'dark' });
  await link('invoice.paid');
  await save('delivery', 830);
} finally {
  await browser.close();
  await demo.stop();
}
