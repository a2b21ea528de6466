// Runs one call of the npm library: JSON on standard input, JSON on standard output.
const crypto = require('node:crypto');
const { readFileSync } = require('node:fs');
const { Webhook, WebhookVerificationError } = require('standardwebhooks');

// The library has no v1a, so Node.js's own Ed25519 stands in for it.
const content = (id, timestamp, body) => Buffer.from(`${id}.${timestamp}.${body}`);
const base64 = (text) => Buffer.from(text, 'base64');

const calls = {
  sign: (secret, id, timestamp, body) =>
    new Webhook(secret).sign(id, new Date(timestamp * 1000), body),

  verify(secret, headers, body) {
    try {
      new Webhook(secret).verify(body, headers);
      return true;
    } catch (error) {
      if (error instanceof WebhookVerificationError) return false;
      throw error;
    }
  },

  signEd25519(id, timestamp, body) {
    const { publicKey, privateKey } = crypto.generateKeyPairSync('ed25519');
    return [
      `whpk_${base64(publicKey.export({ format: 'jwk' }).x).toString('base64')}`,
      `v1a,${crypto.sign(null, content(id, timestamp, body), privateKey).toString('base64')}`,
    ];
  },

  verifyEd25519(publicKey, headers, body) {
    const x = base64(publicKey.slice('whpk_'.length)).toString('base64url');
    const key = { key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' };
    const signed = content(headers['webhook-id'], headers['webhook-timestamp'], body);
    return headers['webhook-signature']
      .split(' ')
      .filter((entry) => entry.startsWith('v1a,'))
      .some((entry) => crypto.verify(null, signed, key, base64(entry.slice('v1a,'.length))));
  },
};

const [name, ...parameters] = JSON.parse(readFileSync(0, 'utf8'));
console.log(JSON.stringify(calls[name](...parameters)));
