#include "collector/telemetry/call_sites.h"

#include <algorithm>
#include <functional>
#include <new>
#include <string_view>

namespace tandem::detail {

CallSite& CallSites::site_of(CallStack stack) {
  CallSite* site = find_or_add(stack, arena_.used().size() < arena_.capacity_bytes() / 4 * 3);
  if (site == nullptr) site = find_or_add(stack.first(std::min(stack.size(), kShortStack)), true);
  return site != nullptr ? *site : unknown_;
}

CallSite* CallSites::find_or_add(CallStack stack, bool may_add) {
  const std::size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(stack.data()), stack.size_bytes()});
  std::atomic<CallSite*>& chain = chains_[hash % chains_.size()];
  CallSite* const first = chain.load(std::memory_order_acquire);  // as in for_each()
  for (CallSite* site = first; site != nullptr; site = site->next) {
    if (std::ranges::equal(site->stack(), stack)) return site;
  }
  std::byte* memory = may_add ? arena_.try_take(sizeof(CallSite) + stack.size_bytes()) : nullptr;
  if (memory == nullptr) return nullptr;
  auto* site =
      ::new (memory) CallSite{.allocated{}, .alive{}, .next = first, .depth = stack.size()};
  std::ranges::copy(std::as_bytes(stack), memory + sizeof(CallSite));
  // Release publishes the site. Each swap continues the releases before it, so a reader sees the
  // whole chain, and a failure needs no order.
  while (!chain.compare_exchange_weak(site->next, site, std::memory_order_release,
                                      std::memory_order_relaxed)) {
  }
  return site;
}

}  // namespace tandem::detail
