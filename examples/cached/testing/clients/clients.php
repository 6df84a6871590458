<?php
// Uses one PHP client. Usage: clients.php CLASS PORT
[, $class, $port] = $argv;
$client = new $class();
$client->addServer('127.0.0.1', (int) $port);
$record = ['lines' => str_repeat("one\r\n", 10000)];
$results = [
    $client->flush(),
    $client->set('record', $record),
    $client->add('count', 41),
    !$client->add('count', 0),
    $client->increment('count') === 42,
    $client->get('record') === $record,
    $client->delete('record'),
    $client->get('record') === false,
    count($client->getStats()) > 0,
];
echo json_encode($results), "\n";
exit(in_array(false, $results, true) ? 1 : 0);
