// What is reached through a plain pointer: plain and atomic fields, and the identity hash.

#include <atomic>
#include <cstdint>

#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

// Relaxed unless it says otherwise: each number is checked alone.
class Fields final : public Family {
  bool step(Worker& worker) override {
    Node* node = worker.pick();
    if (node == nullptr) return false;
    Record& record = worker.world.record_of(*node);
    switch (worker.random.below(8)) {
      case 0: {
        const std::uint64_t hash = identity_hash(node);
        const std::uint64_t known = record.hash.exchange(hash, std::memory_order_relaxed);
        if (known != 0) expect_equal("an identity hash", hash, known);
        return true;
      }
      case 1:
      case 2: return count(*node, record);
      default: return write(*node, record, worker.random.next32());
    }
  }

  static bool count(Node& node, Record& record) {
    // Acquire and release: the shadow never counts what the node has not.
    const std::uint64_t at_least = record.count.load(std::memory_order_acquire);
    expect(node.count.fetch_add(1, std::memory_order_relaxed) >= at_least,
           "an atomic field has lost an increment");
    record.count.fetch_add(1, std::memory_order_release);
    return true;
  }

  static bool write(Node& node, Record& record, std::uint32_t value) {
    Cell::Claim claim(record.plain);
    if (!claim) return false;
    expect_equal("a plain field", node.plain, claim.value());
    node.plain = value;
    claim.set(value);
    return true;
  }
};

const bool kHasFields = add_family<Fields>("fields", 130);

}  // namespace
}  // namespace tandem::stress
