// Nonces and event ids in Redis 7 or later. Keep `maxmemory-policy noeviction`, and turn on `appendonly`.
import { createClient } from 'redis';
import type { Store } from '../hookwax.ts';

const REPLACE = `
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
  redis.call('SET', KEYS[1], ARGV[2])
  redis.call('EXPIRE', KEYS[1], ARGV[3])`;

export async function redisStore(url: string | undefined): Promise<Store> {
  // With no offline queue, an outage is a quick 503 and not a request that hangs.
  const redis = await createClient({ url, disableOfflineQueue: true }).on('error', console.error).connect();
  return {
    add: (key, value, seconds) =>
      redis.set(key, value, { condition: 'NX', GET: true, expiration: { type: 'EX', value: seconds } }),
    replace: async (key, expected, value, seconds) => {
      await redis.eval(REPLACE, { keys: [key], arguments: [expected, value, String(seconds)] });
    },
  };
}
