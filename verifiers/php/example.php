<?php

/**
 * A receiver with its nonces and event ids in Redis 7 or later, through the phpredis extension.
 * Keep Redis at `maxmemory-policy noeviction`, and turn on `appendonly`.
 *
 * WEBHOOK_SECRETS=... ALLOW_HTTP=1 php -S 127.0.0.1:3000 example.php
 */

declare(strict_types=1);

use Hookwax\{Event, Receiver, Store};

require __DIR__ . '/Hookwax.php';

$store = new class implements Store {
    private const REPLACE = "
        if redis.call('GET', KEYS[1]) ~= ARGV[1] then return end
        redis.call('SET', KEYS[1], ARGV[2])
        redis.call('EXPIRE', KEYS[1], ARGV[3])";

    public function add(string $key, string $value, int $seconds): ?string
    {
        return $this->command('SET', $key, $value, 'NX', 'GET', 'EX', $seconds) ?: null;
    }

    public function replace(string $key, string $expected, string $value, int $seconds): void
    {
        $this->command('EVAL', self::REPLACE, 1, $key, $expected, $value, $seconds);
    }

    private function command(string|int ...$words): mixed
    {
        $url = getenv('REDIS_URL') ?: 'redis://127.0.0.1';
        $redis = new Redis();
        $redis->pconnect((string) parse_url($url, PHP_URL_HOST), parse_url($url, PHP_URL_PORT) ?: 6379, 5, null, 0, 5);
        $reply = $redis->rawCommand(...$words);
        // phpredis returns false for some errors too, which would pass for "the key is new".
        $error = $redis->getLastError();
        return $error === null ? $reply : throw new RedisException($error);
    }
};

$receiver = new Receiver(
    secrets: explode(',', (string) getenv('WEBHOOK_SECRETS')),
    store: $store,
    handle: function (Event $event): void {
        file_put_contents('php://stdout', "handled $event->id\n");
    },
    allowHttp: getenv('ALLOW_HTTP') === '1',
);

// This reads the raw body from php://input. In Laravel or Symfony, call
//   $receiver->receive($request->isSecure(), $request->getMethod(), $request->getRequestUri(),
//       $request->headers->all(), $request->getContent())
$receiver->serve();
