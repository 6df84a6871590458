#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "stress/harness/references.h"

namespace tandem::stress {

// A node whose destructor must run once, on intact Members.
template <bool IsMovable>
struct Mortal : Node {
  Mortal(Identity who, Shadow& shadow)
      : Node(who), record(shadow[who.id]), outside(std::make_unique<std::uint64_t>(seal)) {}
  Mortal(const Mortal&) = delete;
  Mortal& operator=(const Mortal&) = delete;

  ~Mortal() {
    id_of(this);
    check_contents();
    expect_equal("the serial number of a dying node", identity.serial, record.serial);
    expect_equal("a plain field of a dying node", plain, record.plain.value());
    for (std::size_t edge = 0; edge < kEdges; ++edge) {
      expect_node(edges[edge].get(), record.edges[edge].value());
    }
    // Release hands the Record back to the shadow.
    expect(record.destructor.exchange(Record::Destructor::done, std::memory_order_release) ==
               Record::Destructor::pending,
           "a destructor ran twice");
  }

  void check_contents() const { expect_equal("what a node owns outside the heap", *outside, seal); }

  Record& record;
  std::unique_ptr<std::uint64_t> outside;
};

}  // namespace tandem::stress

template <>
struct tandem::is_movable<tandem::stress::Mortal<true>> : std::true_type {};
