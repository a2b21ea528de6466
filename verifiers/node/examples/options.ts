import type { Options } from '../hookwax.ts';
import { redisStore } from './redis-store.ts';

export const port: number = Number(process.env.PORT ?? 3000);

export const options: Options = {
  secrets: (process.env.WEBHOOK_SECRETS ?? '').split(','),
  allowHttp: process.env.ALLOW_HTTP === '1',
  store: await redisStore(process.env.REDIS_URL),
  onStoreError: console.error,
};
