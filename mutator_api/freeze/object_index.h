#pragma once

// Numbers objects in the order in which a walk meets them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "mutator_api/freeze/object_list.h"

namespace tandem::detail {

// It finds objects by identity hash and not by address, so they may move between one Scope and the
// next. Objects that were neighbours when they were first hashed have neighbouring buckets, so a
// walk misses the cache in the index about as seldom as it does in the heap.
class ObjectIndex {
 public:
  static constexpr std::size_t kMaxObjects = std::size_t{1} << 31;

  // In the child of a fork, and within one Scope, objects are `still`: they neither move nor die.
  // The index then allocates nothing in the heap, and writes no header, which would copy its page.
  enum class Objects : std::uint8_t { moving, still };

  explicit ObjectIndex(Objects objects = Objects::moving) : are_still_(objects == Objects::still) {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool has_outlived_its_heap() const { return moving_.has_outlived_its_heap(); }

  // Inside a Scope.
  [[nodiscard]] Object* operator[](std::size_t number) const {
    return are_still_ ? still_[number] : moving_[number];
  }

  // Inside a Scope. An object that is new here gets the next number.
  std::size_t number_of(Object* object);

  // Inside a Scope, for at most kBatch objects that are about to be numbered. Where they are
  // scattered, their misses in the cache then come together, and not one after another.
  static constexpr std::size_t kBatch = 32;
  void prefetch(std::span<Object* const> objects);

  // Needs no Scope. Does now the rehashing that `more` new objects would cause.
  void make_room(std::size_t more);

 private:
  // A link is an object's number plus one, or 0 at the end of a chain.
  struct Entry {
    std::uint32_t hash;
    std::uint32_t next;
  };

  [[nodiscard]] std::uint32_t hash_of(Object* object) const;
  [[nodiscard]] std::uint32_t& bucket_of(std::uint32_t hash) {
    return buckets_[(hash / 2) & (buckets_.size() - 1)];  // few cells are smaller than 2 granules
  }

  bool are_still_;
  ObjectList moving_;
  std::vector<Object*> still_;
  std::vector<Entry> entries_;          // by number
  std::vector<std::uint32_t> buckets_;  // a power of two, and no fewer than the entries
};

}  // namespace tandem::detail
