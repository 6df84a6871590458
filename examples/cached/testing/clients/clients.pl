# Uses one Perl client. Usage: clients.pl MODULE PORT
use strict;
use warnings;
use Module::Load;
use Test::More;

my ($module, $port) = @ARGV;
load $module;
my $client = $module->new({servers => ["127.0.0.1:$port"]});
$client->flush_all;
ok $client->set('record', {lines => "one\r\ntwo"});
ok $client->add('count', 41);
ok !$client->add('count', 0);
is $client->incr('count'), 42;
is_deeply $client->get_multi('record', 'none'), {record => {lines => "one\r\ntwo"}};
ok $client->delete('record');
is $client->get('record'), undef;
done_testing;
