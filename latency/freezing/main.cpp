// tandem-freezing: the CPU time of freeze(), on all threads together, beside that of a loop that
// writes the same fields to the same file. The loop knows the graph's shape, so it looks for no
// sharing, and it has no checksum.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "latency/report/text.h"
#include "tandem/tandem.h"

namespace {

constexpr std::size_t kObjects = 1'000'000;
constexpr int kRuns = 5;

template <bool HasFields>
struct Order {
  void visit(tandem::Visitor& visitor) const { visitor(next); }
  std::uint64_t id = 0;
  std::int64_t price = 0;
  std::int32_t quantity = 0;
  tandem::Member<Order> next;
};

struct Account {
  std::uint64_t id = 0;
  std::int64_t balance = 0;
  std::string name;
};

using Accounts = tandem::HashMap<std::uint64_t, tandem::Member<Account>>;

}  // namespace

template <>
struct tandem::freezable<Order<false>> {
  static constexpr const char* kName = "Order";
};
template <>
struct tandem::freezable<Order<true>> {
  using T = Order<true>;
  static constexpr const char* kName = "Order";
  static constexpr auto kFields =
      std::tuple{field("id", &T::id), field("price", &T::price), field("quantity", &T::quantity),
                 field("next", &T::next)};
};
template <>
struct tandem::freezable<Account> {
  static constexpr const char* kName = "Account";
  static constexpr auto kFields =
      std::tuple{field("id", &Account::id), field("balance", &Account::balance),
                 field("name", &Account::name)};
};

namespace {

template <class... Numbers>
void put(std::ostream& out, const Numbers&... numbers) {
  (out.write(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
}

template <bool HasFields>
tandem::Root<Order<HasFields>> make_list() {
  const tandem::LongScope scope;
  Order<HasFields>* first = nullptr;
  for (std::size_t id = 0; id < kObjects; ++id) {
    first = tandem::make<Order<HasFields>>(id, 100, 1, first);
  }
  return first;
}

template <bool HasFields>
void write_by_hand(std::ostream& out, const Order<HasFields>* order) {
  for (; order != nullptr; order = order->next.get()) {
    put(out, order->id, order->price, order->quantity);
  }
}

tandem::Root<Accounts> make_accounts() {
  const tandem::LongScope scope;
  auto* accounts = tandem::make<Accounts>();
  for (std::size_t id = 0; id < kObjects; ++id) {
    accounts->insert(id, tandem::make<Account>(id, 100, "user " + std::to_string(id)));
  }
  return accounts;
}

void write_by_hand(std::ostream& out, const Accounts* accounts) {
  for (const auto& [id, account] : *accounts) {
    put(out, id, account->id, account->balance, static_cast<std::uint32_t>(account->name.size()));
    out << account->name;
  }
}

// Lowers `least` to the nanoseconds for each object that `work` takes.
template <class Work>
void time_into(double& least, Work work) {
  const std::clock_t start = std::clock();
  work();
  const double nanos = static_cast<double>(std::clock() - start) * (1e9 / CLOCKS_PER_SEC);
  least = std::min(least, nanos / kObjects);
}

// Each run has a new Heap, since the first freeze() of an object is the dearest.
template <class T>
tandem::latency::Cells measure(const char* name, tandem::Root<T> (*make_graph)()) {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("tandem-freezing-" + std::to_string(getpid()));
  double by_hand = std::numeric_limits<double>::max();
  double frozen = by_hand;
  double thawed = by_hand;
  for (int run = 0; run < kRuns; ++run) {
    tandem::Heap heap({.max_heap_bytes = 1 << 30});
    const tandem::Root<T> graph = make_graph();
    heap.collect();
    const auto time_writing = [&](double& least, auto write) {
      std::ofstream out(path, std::ios::binary);
      out.exceptions(std::ios::failbit | std::ios::badbit);
      time_into(least, [&] { write(out), out.flush(); });
    };
    time_writing(by_hand, [&](std::ostream& out) {
      const tandem::Scope scope;
      write_by_hand(out, graph.get());
    });
    time_writing(frozen, [&](std::ostream& out) { tandem::freeze(out, graph); });
    std::ifstream in(path, std::ios::binary);
    time_into(thawed, [&] { static_cast<void>(tandem::thaw<T>(in)); });
    std::filesystem::remove(path);
  }
  using tandem::latency::decimal_text;
  return {name, decimal_text(by_hand, 0), decimal_text(frozen, 0),
          decimal_text(frozen / by_hand, 2), decimal_text(thawed, 0)};
}

}  // namespace

int main() {
  const std::vector<tandem::latency::Cells> lines{
      {"graph", "by hand, ns", "freeze, ns", "ratio", "thaw, ns"},
      measure("a list, with kFields", make_list<true>),
      measure("a list, as bytes", make_list<false>),
      measure("a HashMap of objects with a std::string", make_accounts)};
  fmt::print("{}", tandem::latency::table_text(lines, 1));
}
