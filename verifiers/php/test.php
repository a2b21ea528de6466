<?php

declare(strict_types=1);

use Hookwax\{Receiver, Store};

require __DIR__ . '/Hookwax.php';

$vectors = json_decode(file_get_contents(__DIR__ . '/../vectors.json'), true, flags: JSON_THROW_ON_ERROR);

$store = new class implements Store {
    public $entries = [];
    public $down = false;

    public function add(string $key, string $value, int $seconds): ?string
    {
        $existing = $this->down ? throw new Exception('down') : $this->entries[$key] ?? null;
        $this->entries[$key] ??= $value;
        return $existing;
    }

    public function replace(string $key, string $expected, string $value, int $seconds): void
    {
        if ($this->entries[$key] === $expected) {
            $this->entries[$key] = $seconds === 0 ? null : $value;
        }
    }
};

function expect($name, $expected, $actual)
{
    if ($expected !== $actual) {
        echo "$name: expected ", json_encode($expected), ', got ', json_encode($actual), "\n";
        exit(1);
    }
}

function thrown($action)
{
    try {
        $action();
    } catch (Exception $error) {
        return $error->getMessage();
    }
}

function send($vector, $vectors, $store)
{
    $work = 'none';
    $handle = function () use (&$work, $vector, $vectors, $store) {
        $work = $vector['work'] === 'fails' ? throw new Exception('the work failed') : 'runs';
        if (isset($vector['meanwhile'])) {
            send($vector['meanwhile'], $vectors, $store);
        }
    };
    $headers = [];
    foreach ($vector['headers'] as [$name, $value]) {
        $headers[$name][] = $value;
    }
    $store->down = $vector['store_down'] ?? false;
    $receiver = new Receiver($vectors['secrets'], $store, $handle, now: $vectors['now']);
    $body = $vector['body'] ?? base64_decode($vector['body_base64']);
    $receive = fn () => $receiver->receive($vector['secure'] ?? true, 'POST', $vector['path'], $headers, $body);

    $name = $vector['name'];
    if ($vector['work'] === 'fails') {
        return expect($name, 'the work failed', thrown($receive));
    }
    $answer = $receive();
    $json = json_decode($answer->body, true);
    expect($name, [$vector['status'], $vector['check'] ?? null], [$answer->status, $json['check'] ?? null]);
    expect($name, $vector['work'], $work);
    expect($name, $vector['replayed'] ?? false, isset($answer->headers['Idempotent-Replayed']));
    expect($name, $answer->status === 503, isset($answer->headers['Retry-After']));
    expect($name, $answer->status === 200 ? $headers['idempotency-key'][0] : null, $json['event_id'] ?? null);
}

foreach ($vectors['requests'] as $vector) {
    send($vector, $vectors, $store);
}
foreach ([[], [''], ['good', false], [null]] as $secrets) {
    $start = fn () => new Receiver($secrets, $store, fn () => null);
    expect('unusable secrets', 'a webhook secret is unset or empty', thrown($start));
}
echo count($vectors['requests']), " vectors pass\n";
