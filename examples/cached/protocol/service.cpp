#include "examples/cached/protocol/service.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace tandem::cached {
namespace {

Options heap_options(const Settings& settings) {
  Options options;
  options.max_heap_bytes = settings.megabytes << 20;
  options.lock_memory = settings.locks_memory;
  return options;
}

struct StatLines {
  void operator()(std::string_view name, const auto& value) {
    text += fmt::format("STAT {} {}\r\n", name, value);
  }
  std::string text;
};

void add_general(const Service& service, StatLines& stat) {
  const auto seconds = [](timeval time) {
    return fmt::format("{}.{:06}", time.tv_sec, time.tv_usec);
  };
  const Store& store = service.store;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const Stats collector = service.heap.stats();

  stat("pid", getpid());
  stat("uptime", store.now() - service.started);
  stat("time", store.now());
  stat("version", TANDEM_CACHED_VERSION);
  stat("pointer_size", 8 * sizeof(void*));
  stat("rusage_user", seconds(usage.ru_utime));
  stat("rusage_system", seconds(usage.ru_stime));
  stat("threads", service.settings.threads);
  stat("max_connections", service.settings.max_connections);
  stat("curr_connections", service.connections.load());
  stat("accepting_conns", 1);  // One too many is accepted too, to be told so.
  stat("limit_maxbytes", collector.max_heap_bytes);
  stat("bytes", store.budget().bytes());
  stat("curr_items", store.budget().items());
  for (std::size_t i = 0; i < kEventNames.size(); ++i) {
    stat(kEventNames[i], service.counters.total(static_cast<Event>(i)));
  }
  stat("tandem_item_limit_bytes", store.budget().limit());
  stat("tandem_cycles", collector.cycles);
  stat("tandem_live_bytes", collector.live_bytes);
  stat("tandem_committed_bytes", collector.committed_bytes);
  stat("tandem_allocated_bytes", collector.allocated_bytes);
  stat("tandem_objects_moved", collector.objects_moved);
  stat("tandem_large_objects_moved", collector.large_objects_moved);
  stat("tandem_admission_waits", collector.admission_waits);
  stat("tandem_brake_waits", collector.brake_waits);
}

void add_settings(const Service& service, StatLines& stat) {
  const Settings& settings = service.settings;
  const bool has_tcp = settings.socket_path.empty();
  std::string addresses;
  for (const std::string& address : settings.addresses) addresses += "," + address;
  stat("maxbytes", service.heap.stats().max_heap_bytes);
  stat("maxconns", settings.max_connections);
  stat("tcpport", has_tcp ? settings.port : 0);
  stat("udpport", 0);
  stat("inter", has_tcp ? addresses.substr(1) : "NULL");
  stat("domain_socket", has_tcp ? "NULL" : settings.socket_path);
  stat("umask", fmt::format("{:o}", settings.socket_mode));
  stat("verbosity", settings.verbosity);
  stat("evictions", settings.evicts ? "on" : "off");
  stat("num_threads", settings.threads);
  stat("item_size_max", settings.max_value_bytes);
  stat("cas_enabled", "yes");
  stat("binding_protocol", "ascii");
  stat("tandem_fill_percent", settings.fill_percent);
}

// Tools expect slab classes, so all items are shown as class 1.
void add_items(const Service& service, StatLines& stat) {
  stat("items:1:number", service.store.budget().items());
  stat("items:1:mem_requested", service.store.budget().bytes());
  stat("items:1:evicted", service.counters.total(Event::evictions));
  stat("items:1:reclaimed", service.counters.total(Event::reclaimed));
  stat("items:1:outofmemory", service.counters.total(Event::store_no_memory));
}

// The class's chunk is the mean item, and its pages are the MiB that the heap has committed.
void add_slabs(const Service& service, StatLines& stat) {
  const Budget& budget = service.store.budget();
  const std::size_t committed = service.heap.stats().committed_bytes;
  const std::size_t items = budget.items();
  const std::size_t chunk =
      std::max(budget.bytes() / std::max<std::size_t>(items, 1), sizeof(Item));
  const std::size_t chunks = std::max(std::min(committed, budget.limit()) / chunk, items);
  stat("1:chunk_size", chunk);
  stat("1:chunks_per_page", (1 << 20) / chunk);
  stat("1:total_pages", (committed + (1 << 20) - 1) >> 20);
  stat("1:total_chunks", chunks);
  stat("1:used_chunks", items);
  stat("1:free_chunks", chunks - items);
  for (const Event event :
       {Event::get_hits, Event::cmd_set, Event::delete_hits, Event::incr_hits, Event::decr_hits,
        Event::cas_hits, Event::cas_badval, Event::touch_hits}) {
    stat(fmt::format("1:{}", kEventNames[static_cast<std::size_t>(event)]),
         service.counters.total(event));
  }
  stat("active_slabs", 1);
  stat("total_malloced", committed);
}

}  // namespace

Service::Service(Settings chosen, Clock clock)
    : settings(std::move(chosen)),
      heap(heap_options(settings)),
      store(heap, counters, {settings.max_value_bytes, settings.fill_percent, settings.evicts},
            std::move(clock)),
      started(store.now()) {
  if (settings.max_value_bytes > heap.stats().max_heap_bytes / 4) {
    throw std::invalid_argument("-I is more than a quarter of the memory; lower it, or raise -m");
  }
}

std::string Service::stats_text(StatsGroup group) const {
  StatLines lines;
  switch (group) {
    case StatsGroup::general: add_general(*this, lines); break;
    case StatsGroup::settings: add_settings(*this, lines); break;
    case StatsGroup::items: add_items(*this, lines); break;
    case StatsGroup::slabs: add_slabs(*this, lines); break;
  }
  return lines.text;
}

bool Service::may_complain() {
  const UnixTime now = store.now();
  UnixTime until = silent_until.load();
  return now >= until && silent_until.compare_exchange_strong(until, now + 60);
}

}  // namespace tandem::cached
