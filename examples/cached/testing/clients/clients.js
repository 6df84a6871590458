// Uses one client from npm. Usage: clients.js PACKAGE PORT
const assert = require('node:assert/strict');
const { promisify } = require('node:util');

const [name, port] = process.argv.slice(2);
const address = `127.0.0.1:${port}`;
const library = require(name);
const value = 'one\r\ntwo '.repeat(5000);

const clients = {
  async memcached() {
    const client = new library(address);
    const call = (method, ...rest) => promisify(client[method]).call(client, ...rest);
    await call('set', name, value, 100);
    const { cas } = await call('gets', name);
    assert.equal(await call('cas', name, value, cas, 100), true);
    assert.equal((await call('settings'))[0].maxconns, 1024);
    assert.ok((await call('items'))[0][1].number > 0);
    assert.ok((await call('slabs'))[0][1].used_chunks > 0);
    assert.equal(await call('get', name), value);
  },
  async memcache() {
    const client = new library.Memcache({ nodes: [address] });
    await client.set(name, value);
    assert.equal(await client.add(name, 'other'), false);
    assert.equal(await client.get(name), value);
  },
  async 'memcache-client'() {
    const client = new library.MemcacheClient({ server: address });
    await client.set(name, { value });
    assert.deepEqual((await client.get(name)).value, { value });
  },
  async 'memcache-plus'() {
    const client = new library(address);
    await client.set(name, 'one line'); // It cannot read back a value of several.
    assert.equal(await client.get(name), 'one line');
  },
  // It speaks only the binary protocol, and must fail long before its own time limit.
  async memjs() {
    await assert.rejects(library.Client.create(address, { timeout: 1000 }).set(name, 'value', {}),
      /not supported/i);
  },
};

process.exitCode = 1;
clients[name]().then(() => process.exit(0));
