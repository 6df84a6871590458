#include "collector/verify/heap_verifier.h"

#include <span>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "collector/threads/handle_pool.h"
#include "tandem/detail/large_array.h"
#include "tandem/detail/slot_sink.h"
#include "tandem/detail/weak_cell.h"

namespace tandem::detail {
namespace {

class HeapVerifier final : private SlotSink {
 public:
  explicit HeapVerifier(const RegionTable& table) : table_(table) {}

  HeapVerdict run() && {
    for (const HandleKind kind : {HandleKind::root, HandleKind::pin}) {
      holder_ = kind == HandleKind::root ? "Root" : "Pin";
      handle_pool(kind).for_each([this](const Slot& handle) { follow(handle); });
    }
    while (!unscanned_.empty() && verdict_.fault.empty()) {
      const Object* object = unscanned_.back();
      unscanned_.pop_back();
      scan(object);
    }
    return std::move(verdict_);
  }

 private:
  void consume(std::span<const Slot* const> slots) override {
    for (const Slot* slot : slots) follow(*slot);
  }

  void follow(const Slot& slot) {
    const StoredWord word = slot.peek();
    if (!table_.contains(word) || !verdict_.fault.empty()) return;
    const Object* object = table_.object_at(word);
    if (table_.has_nursery() && table_.is_old(word)) {
      // Only a full trace heals the old addresses of old objects.
      if (const Header header = header_of(object).load(); header.has(Header::kForwarded))
        object = header.forwardee();
    }
    if (!visit_first_time(object)) return;
    if (const char* fault = fault_of(object)) {
      verdict_.fault = "a reference in a " + std::string(holder_) + " leads to " + fault;
    } else {
      ++verdict_.objects;
      unscanned_.push_back(object);
    }
  }

  bool visit_first_time(const Object* object) {
    std::vector<bool>& granules =
        visited_.try_emplace(address_of(object) / kRegionBytes, kRegionBytes / kGranuleBytes)
            .first->second;
    auto was_visited = granules[address_of(object) % kRegionBytes / kGranuleBytes];
    if (was_visited) return false;
    was_visited = true;
    return true;
  }

  // Null if there is none. Each test makes the next one safe.
  [[nodiscard]] const char* fault_of(const Object* object) const {
    const Space space = table_.region_of(object).current_space();
    if (space != Space::copying && space != Space::mark_sweep) return "a region without objects";
    if (!table_.counts_as_reached(object)) return "an object that the trace did not reach";
    const Header header = header_of(object).load();
    if (header.has(Header::kForwarded)) return "an old address, or freed memory";
    if (!header.is_large_array()) return nullptr;
    const std::byte* body = reinterpret_cast<const LargeArray*>(object)->forwarding.load().body();
    const bool is_in_use = table_.contains(stored_word(body)) &&
                           table_.region_of(body).current_space() == Space::bodies;
    return is_in_use ? nullptr : "an array whose body is not in use";
  }

  void scan(const Object* object) {
    const Header header = header_of(object).load();
    const TypeInfo& type = header.type();
    holder_ = type.name;
    if (type.strength != Strength::strong) {
      // After a trace, what a cell still refers to has been reached.
      const auto& cell = *reinterpret_cast<const WeakCell*>(object);
      follow(cell.target);
      follow(cell.dependent);
    }
    if (type.visit == nullptr || header.has(Header::kInert)) return;
    if (header.is_large_array()) {
      const auto& array = *reinterpret_cast<const LargeArray*>(object);
      type.visit(array.forwarding.load().body(), array.length, *this);
    } else {
      type.visit(object, header.length(), *this);
    }
    flush();
  }

  const RegionTable& table_;
  std::unordered_map<std::uintptr_t, std::vector<bool>> visited_;  // by region
  std::vector<const Object*> unscanned_;
  std::string_view holder_;  // of the slots that are being followed
  HeapVerdict verdict_;
};

}  // namespace

HeapVerdict verify_heap(const RegionTable& table) { return HeapVerifier(table).run(); }

}  // namespace tandem::detail
