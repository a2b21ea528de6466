// The sender that a team would build by hand: an HTTP intake, BullMQ, and a worker that signs.
// It answers 202 once Redis has the job, and keeps no log of attempts.
// Usage: node sender.mjs PORT REDIS_PORT

import { createHmac, randomBytes } from "node:crypto";
import { Agent, createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { Queue, Worker } from "bullmq";

const [port, redisPort] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port: redisPort };
const queue = new Queue("webhooks", { connection });
const agent = new Agent({ keepAlive: true });
const endpoints = [];

function jobsFor({ event_id, event_type, data }) {
  const occurred_at = new Date().toISOString();
  const body = JSON.stringify({ event_id, event_type, occurred_at, data });
  return endpoints.map((_, endpoint) => ({
    name: "deliver",
    data: { endpoint, event_id, body },
    opts: {
      jobId: `${event_id}-${endpoint}`,
      attempts: 8,
      backoff: { type: "exponential", delay: 500 },
      removeOnComplete: true,
    },
  }));
}

function deliver({ data: { endpoint, event_id, body } }) {
  const { url, secret } = endpoints[endpoint];
  const timestamp = Math.floor(Date.now() / 1000);
  const nonce = randomBytes(16).toString("hex");
  const signed = ["POST", url.pathname, timestamp, nonce, body].join("\n");
  const headers = {
    "content-type": "application/json",
    "x-timestamp": timestamp,
    "x-nonce": nonce,
    "x-signature": createHmac("sha256", secret).update(signed).digest("hex"),
    "idempotency-key": event_id,
  };
  return new Promise((resolve, reject) => {
    request(url, { method: "POST", headers, agent }, (response) => {
      const failed = response.statusCode >= 300;
      response.resume().on("end", () => {
        if (failed) reject(new Error(`HTTP ${response.statusCode}`));
        else resolve();
      });
    })
      .on("error", reject)
      .end(body);
  });
}

const worker = new Worker("webhooks", deliver, { connection, concurrency: 64 });
await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);

const server = createServer(async (incoming, response) => {
  const input = JSON.parse(await text(incoming));
  if (incoming.url === "/v1/endpoints") {
    endpoints.push({ url: new URL(input.url), secret: input.secret });
  } else {
    const jobs = [input].flat().flatMap(jobsFor);
    const [{ name, data, opts }] = jobs;
    await (jobs.length > 1 ? queue.addBulk(jobs) : queue.add(name, data, opts));
  }
  response.writeHead(202).end("{}");
});
server.listen(port, "127.0.0.1");
