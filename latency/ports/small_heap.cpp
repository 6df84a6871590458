#include "latency/ports/small_heap.h"

#include <tandem/tandem.h>

#include <array>
#include <memory>

namespace tandem::latency::ports {
namespace {

// 512 KiB are alive. Each message outlives its request, so the rewind frees none.
constexpr std::size_t kMessagesKept = 4096;

struct Message {
  explicit Message(std::uint64_t number) { words.fill(number); }
  std::array<std::uint64_t, 16> words{};
};

std::uint64_t with_unique_ptr(std::size_t requests) {
  std::array<std::unique_ptr<Message>, kMessagesKept> kept;
  std::uint64_t sum = 0;
  for (std::size_t request = 0; request < requests; ++request) {
    auto& slot = kept[request % kMessagesKept];
    if (slot) sum += slot->words.back();
    slot = std::make_unique<Message>(request);
  }
  return sum;
}

struct NoScope {};

template <class AroundAll, class AroundEach>
std::uint64_t with_tandem(std::size_t requests) {
  [[maybe_unused]] const AroundAll outer;
  Root<Array<Member<Message>>> kept;
  {
    const Scope scope;
    kept = make_array<Member<Message>>(kMessagesKept);
  }
  std::uint64_t sum = 0;
  for (std::size_t request = 0; request < requests; ++request) {
    [[maybe_unused]] const AroundEach inner;
    const std::size_t slot = request % kMessagesKept;
    if (const Message* oldest = kept->get(slot)) sum += oldest->words.back();
    kept->set(slot, make<Message>(request));
  }
  return sum;
}

constexpr std::size_t kRequests = std::size_t{1} << 23;

constexpr std::array kSmallPrograms = {
    Program{"small_scopes", kRequests, {with_unique_ptr}, {with_tandem<NoScope, Scope>}},
    Program{"small_long_scope", kRequests, {with_unique_ptr}, {with_tandem<LongScope, NoScope>}}};

}  // namespace

std::span<const Program> small_programs() { return kSmallPrograms; }

}  // namespace tandem::latency::ports
