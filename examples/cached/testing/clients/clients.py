"""Uses one Python client. Usage: clients.py CLIENT PORT"""

import sys

name, port = sys.argv[1], int(sys.argv[2])
address = f"127.0.0.1:{port}"

if name == "pymemcache":
    from pymemcache.client.base import Client

    client = Client(("127.0.0.1", port), default_noreply=False)
elif name == "memcache":
    import memcache

    client = memcache.Client([address])
else:
    import pylibmc

    client = pylibmc.Client([address], binary=name.endswith("binary"))

if name.endswith("binary"):
    try:
        client.set("key", b"value")
    except pylibmc.Error:
        sys.exit(0)
    sys.exit("a binary client was not told of its failure")

large = bytes(range(256)) * 2000
client.flush_all()
assert client.set("large", large) and client.add("count", 41) and not client.add("count", 0)
assert client.incr("count", 1) == 42
assert client.touch("large", 100)
assert client.get_multi(["large", "none"]) == {"large": large}
assert client.delete("large") and client.get("large") is None
