<?php

/**
 * Receives Hookwax webhooks in PHP 8.1 or later. Copy this file into your project; it needs no package.
 * Call `Receiver::serve` from a plain script, or `Receiver::receive` from a framework.
 */

declare(strict_types=1);

namespace Hookwax;

/** Expiring keys, shared by all your processes and replicas. Each call must be atomic. */
interface Store
{
    /** Stores the value and returns null, or returns the live value that is already there. */
    public function add(string $key, string $value, int $seconds): ?string;

    /** Replaces the value only if it is still `$expected`. With 0 seconds, the key is removed. */
    public function replace(string $key, string $expected, string $value, int $seconds): void;
}

final class Event
{
    /** @param mixed $data Arrays and scalars. An integer too big for PHP is a string. */
    public function __construct(
        public readonly string $id,
        public readonly string $type,
        public readonly string $occurredAt,
        public readonly mixed $data,
    ) {
    }
}

final class Answer
{
    /** @var array<string, string> */
    public readonly array $headers;

    /** @param array<string, string> $headers */
    public function __construct(public readonly int $status, public readonly string $body, array $headers = [])
    {
        $this->headers = $headers + ['Content-Type' => 'application/json'];
    }
}

final class Refusal extends \Exception
{
    public readonly Answer $answer;

    public function __construct(int $status, string $check, string $detail)
    {
        parent::__construct($detail);
        $fields = ['status' => 'refused', 'check' => $check, 'detail' => $detail];
        $body = json_encode($fields, JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE);
        $this->answer = new Answer($status, $body, $status === 503 ? ['Retry-After' => '10'] : []);
    }
}

final class Receiver
{
    private const MAX_BODY_BYTES = 2 * 1024 * 1024;
    private const WINDOW_SECONDS = 300;
    /** How long a crashed handler blocks its event. Work that takes longer must call `$renew`. */
    private const CLAIM_SECONDS = 60;

    /**
     * @param list<string> $secrets More than one while a secret is being rotated.
     * @param \Closure(Event, \Closure(): void $renew): void $handle Does the work. Throw a Refusal
     *     to refuse the event, or anything else to have it sent again.
     * @param ?string $publicPath The path that the sender signs, if a proxy rewrites it on the way.
     * @param bool $allowHttp For local development only.
     * @param string $namespace Keeps receivers that share a store apart.
     * @param int $rememberSeconds It must cover the latest replay of a dead letter.
     * @param ?int $now Fixes the clock, for tests.
     */
    public function __construct(
        #[\SensitiveParameter]
        private readonly array $secrets,
        private readonly Store $store,
        private readonly \Closure $handle,
        private readonly ?string $publicPath = null,
        private readonly bool $allowHttp = false,
        private readonly string $namespace = 'hookwax',
        private readonly int $rememberSeconds = 30 * 86400,
        private readonly ?int $now = null,
    ) {
        if ($secrets === [] || in_array('', $secrets)) {
            throw new \InvalidArgumentException('a webhook secret is unset or empty');
        }
    }

    /** Answers the current request. */
    public function serve(): void
    {
        // An uncaught exception must not leave a 200 behind, as it does with display_errors on.
        http_response_code(500);
        $answer = $this->receive(
            !in_array($_SERVER['HTTPS'] ?? '', ['', 'off'], true),
            $_SERVER['REQUEST_METHOD'],
            $_SERVER['REQUEST_URI'],
            getallheaders(),
            (string) file_get_contents('php://input', length: self::MAX_BODY_BYTES + 1),
        );
        http_response_code($answer->status);
        foreach ($answer->headers as $name => $value) {
            header("$name: $value");
        }
        echo $answer->body;
    }

    /**
     * All the checks, in order, around the work.
     *
     * @param string $uri As on the request line, not decoded.
     * @param array<string, string|list<string>> $headers
     * @param string $body The bytes as they arrived.
     */
    public function receive(bool $secure, string $method, string $uri, array $headers, string $body): Answer
    {
        // A repeated header is joined by ", ", which none of the checks lets through.
        $join = fn (string|array $value): string => implode(', ', (array) $value);
        $headers = array_map($join, array_change_key_case($headers));
        $path = $this->publicPath ?? explode('?', $uri)[0];
        try {
            if (!$secure && !$this->allowHttp) {
                throw new Refusal(403, 'https', 'HTTPS is required');
            }
            $nonce = $this->authenticate($method, $path, $headers, $body);
            if ($this->add("$this->namespace:nonce:$nonce", 'seen', 2 * self::WINDOW_SECONDS + 60) !== null) {
                throw new Refusal(401, 'nonce', 'this nonce was used before');
            }
            $event = self::readEvent($body, $headers['idempotency-key'] ?? '');
            return $this->handleOnce($event, $path, $nonce, hash('sha256', $body));
        } catch (Refusal $refusal) {
            return $refusal->answer;
        }
    }

    /** @param array<string, string> $headers */
    private function authenticate(string $method, string $path, array $headers, string $body): string
    {
        if (strlen($body) > self::MAX_BODY_BYTES) {
            throw new Refusal(413, 'size', 'the body is over ' . self::MAX_BODY_BYTES . ' bytes');
        }
        $header = fn (string $name, string $pattern): string => preg_match("/^$pattern$/D", $headers[$name] ?? '')
            ? $headers[$name]
            : throw new Refusal(401, 'headers', "$name is missing, repeated or malformed");
        $timestamp = $header('x-timestamp', '[0-9]{1,15}');
        $nonce = $header('x-nonce', '[!-~]{1,128}');
        $signature = strtolower($header('x-signature', '[0-9a-fA-F]{64}'));

        $skew = abs(($this->now ?? time()) - (int) $timestamp);
        if ($skew > self::WINDOW_SECONDS) {
            throw new Refusal(401, 'timestamp', "the timestamp is $skew s from this clock");
        }
        foreach ($this->secrets as $secret) {
            if (hash_equals(hash_hmac('sha256', "$method\n$path\n$timestamp\n$nonce\n$body", $secret), $signature)) {
                return $nonce;
            }
        }
        $hint = 'check the path, the raw body and the secret, where a final newline counts';
        throw new Refusal(401, 'signature', "the signature does not match for $path: $hint");
    }

    private static function readEvent(string $body, string $idempotencyKey): Event
    {
        $fields = json_decode($body, true, flags: JSON_BIGINT_AS_STRING);
        $isText = fn (string $name): bool => is_string($fields[$name] ?? null) && $fields[$name] !== '';
        if (
            !is_array($fields) || count($fields) !== 4 || !array_key_exists('data', $fields)
            || !$isText('event_id') || !$isText('event_type') || !$isText('occurred_at')
            || !preg_match('/^[!-~]{1,255}$/D', $fields['event_id'])
        ) {
            throw new Refusal(400, 'envelope', 'expected JSON with event_id, event_type, occurred_at and data');
        }
        // This header is not signed, so it may only repeat what the body says.
        if ($idempotencyKey !== $fields['event_id']) {
            throw new Refusal(400, 'idempotency_key', 'Idempotency-Key must equal event_id');
        }
        return new Event($fields['event_id'], $fields['event_type'], $fields['occurred_at'], $fields['data']);
    }

    private function handleOnce(Event $event, string $path, string $nonce, string $hash): Answer
    {
        ignore_user_abort(true);
        // A record is "HASH working NONCE" while the work runs, then "HASH STATUS RESPONSE".
        $key = "$this->namespace:event:$path $event->id";
        $claim = "$hash working $nonce";
        $record = $this->add($key, $claim, self::CLAIM_SECONDS);
        if ($record !== null) {
            [$firstHash, $status, $response] = explode(' ', $record, 3);
            return match (true) {
                $firstHash !== $hash => throw new Refusal(422, 'conflict', 'this event_id came with another body'),
                $status === 'working' => throw new Refusal(503, 'in_progress', 'this event is being handled'),
                default => new Answer((int) $status, $response, ['Idempotent-Replayed' => 'true']),
            };
        }
        try {
            ($this->handle)($event, fn () => $this->replace($key, $claim, $claim, self::CLAIM_SECONDS));
        } catch (\Throwable $error) {
            $this->replace($key, $claim, $claim, 0);
            throw $error;
        }
        $response = json_encode(['status' => 'accepted', 'event_id' => $event->id], JSON_THROW_ON_ERROR);
        $this->replace($key, $claim, "$hash 200 $response", $this->rememberSeconds);
        return new Answer(200, $response);
    }

    private function add(string $key, string $value, int $seconds): ?string
    {
        try {
            return $this->store->add($key, $value, $seconds);
        } catch (\Exception $error) {
            error_log("webhook store: {$error->getMessage()}");
            throw new Refusal(503, 'store', 'the store is unavailable');
        }
    }

    /** By now the work has begun, and failing the request could only make it happen twice. */
    private function replace(string $key, string $expected, string $value, int $seconds): void
    {
        try {
            $this->store->replace($key, $expected, $value, $seconds);
        } catch (\Exception $error) {
            error_log("webhook store: {$error->getMessage()}");
        }
    }
}
