// Starts the two programs that every test needs: Hookwax and Chromium.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

const HOOKWAX =
  process.env.HOOKWAX_BIN ?? fileURLToPath(new URL('../../target/debug/hookwax', import.meta.url));

/** Runs Hookwax until its output matches `ready`, and gives what the first group matched. */
export async function runHookwax(args, ready) {
  const child = spawn(HOOKWAX, args, { env: {} });
  const exited = once(child, 'exit');
  let output = '';
  const found = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => {
        output += text;
        const match = output.match(ready);
        if (match) resolve(match[1]);
      });
    }
    exited.then(() => reject(new Error(`hookwax stopped:\n${output}`)), reject);
  });
  return { found, stop: () => (child.kill(), exited) };
}

export function launchChromium() {
  const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name));
  // The shell is the same engine without the browser's own windows, at half the cost.
  const candidates = ['chromium-headless-shell', 'chromium'].flatMap(onPath);
  const executablePath = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!executablePath) throw new Error('chromium is not on PATH; install it, or set CHROMIUM');
  // No name resolves, so that the browser itself talks to nothing but loopback.
  const args = ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  return chromium.launch({
    executablePath,
    args: [...args, '--disable-gpu', '--disable-software-rasterizer'],
  });
}
