import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync } from 'node:fs';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 180_000;

/** Polls until the check gives a truthy value, and returns that. A throw counts as "not yet". */
export async function until(what, check) {
	const deadline = Date.now() + PATIENCE_MS;
	let cause;
	while (Date.now() < deadline) {
		try {
			const value = await check();
			if (value) return value;
		} catch (error) {
			cause = error;
		}
		await sleep(100);
	}
	throw new Error(`gave up waiting for ${what}`, { cause });
}

let nextPort = 15_000 + (process.pid % 500) * 30;

/** Below the range of outgoing connections, so none takes it while its server restarts. */
export async function freePort() {
	for (;;) {
		const port = nextPort++;
		const probe = createServer().listen(port, '127.0.0.1');
		const free = await once(probe, 'listening').catch(() => false);
		if (!free) continue;
		await once(probe.close(), 'close');
		return port;
	}
}

const running = new Set();
process.on('exit', () => running.forEach((service) => service.signal()));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

/** A program that can be killed, with its children, and started again. */
export class Service {
	constructor({ command, env = {}, log, readyUrl }) {
		Object.assign(this, { command, env, log, readyUrl });
	}

	async start() {
		const log = openSync(this.log, 'a');
		this.child = spawn(this.command[0], this.command.slice(1), {
			env: { PATH: process.env.PATH, ...this.env },
			stdio: ['ignore', log, log],
			detached: true,
		});
		// A test that fails half way must not keep the run from ending.
		this.child.unref();
		running.add(this);
		this.exited = once(this.child, 'exit').then(() => running.delete(this));
		const answers = async () => !running.has(this) || (await fetch(this.readyUrl)).status < 500;
		await until(this.readyUrl, answers);
		if (!running.has(this)) throw new Error(`${this.command[0]} ended at once: see ${this.log}`);
	}

	signal() {
		process.kill(-this.child.pid, 'SIGKILL');
	}

	async kill() {
		this.child.ref();
		if (running.has(this)) this.signal();
		await this.exited;
	}
}
