#pragma once

#include <sys/sdt.h>

// The USDT probe tandem:name. It is one `nop` until a tracer attaches.
#define TANDEM_PROBE(name) STAP_PROBE(tandem, name)
#define TANDEM_PROBE_WITH(name, integer) STAP_PROBE1(tandem, name, integer)
