#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tandem/detail/container_errors.h"
#include "tandem/detail/hash_directory.h"
#include "tandem/detail/hash_segment.h"
#include "tandem/detail/map_cell.h"
#include "tandem/detail/segment_iterator.h"

namespace tandem {

// A hash map that grows a segment at a time, so that no insertion moves more than 768 entries.
// Threads share it as they would a std::unordered_map. References and iterators last for the Scope,
// or until a key is added. An insertion that throws has changed nothing.
template <class K, class V, class Hash = typename detail::Key<K>::DefaultHash>
class HashMap {
  using Cell = detail::MapCell<K, V, Hash>;
  using Key = detail::Key<K>;
  using Segment = detail::HashSegment<Cell>;

 public:
  using key_type = K;
  using mapped_type = V;
  using value_type = std::pair<const K, V>;
  using size_type = std::size_t;
  using iterator = detail::SegmentIterator<Cell, value_type>;
  using const_iterator = detail::SegmentIterator<Cell, const value_type>;

  HashMap() = default;

  // A move leaves `other` empty. There is no copy, which would take long.
  // NOLINTBEGIN(*-noexcept-move*): storing a Member throws outside a Scope
  HashMap(HashMap&& other) { *this = std::move(other); }
  HashMap& operator=(HashMap&& other) {
    directory_ = std::exchange(other.directory_, {});
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }
  // NOLINTEND(*-noexcept-move*)

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] iterator begin() { return iterator::first_from(directory_, segment_for(0), 0); }
  [[nodiscard]] const_iterator begin() const {
    return const_iterator::first_from(directory_, segment_for(0), 0);
  }
  [[nodiscard]] iterator end() { return {}; }
  [[nodiscard]] const_iterator end() const { return {}; }

  [[nodiscard]] iterator find(const Key& key) { return look_up(key, hash_of(key)); }
  [[nodiscard]] const_iterator find(const Key& key) const { return look_up(key, hash_of(key)); }
  [[nodiscard]] bool contains(const Key& key) const { return find(key) != end(); }

  // Throws std::out_of_range if the key is absent.
  [[nodiscard]] V& at(const Key& key) { return value_at(key); }
  [[nodiscard]] const V& at(const Key& key) const { return value_at(key); }

  V& operator[](const Key& key) { return try_emplace(key).first->second; }

  // These return the key's entry, and whether it is new.
  template <class... Args>
  std::pair<iterator, bool> try_emplace(const Key& key, Args&&... args) {
    const std::uint64_t hash = hash_of(key);
    if (const iterator found = look_up(key, hash); found != end()) return {found, false};
    const auto& kept = key.keep();
    V value = V(std::forward<Args>(args)...);  // before entries move: `args` may refer to one
    Segment* segment = segment_for(hash);
    for (; segment == nullptr || segment->is_full(); segment = segment_for(hash)) grow(segment);
    const std::size_t index = segment->add(hash, kept, std::move(value));
    ++size_;
    return {iterator(&directory_, segment, index), true};
  }
  // NOLINTBEGIN(performance-unnecessary-value-param): it may be an entry that is about to move
  std::pair<iterator, bool> insert(const Key& key, V value) {
    return try_emplace(key, std::move(value));
  }
  std::pair<iterator, bool> insert_or_assign(const Key& key, V value) {
    const std::pair<iterator, bool> result = try_emplace(key);
    result.first->second = std::move(value);
    return result;
  }
  // NOLINTEND(performance-unnecessary-value-param)

  // Returns how many entries it erased.
  std::size_t erase(const Key& key) {
    const iterator found = find(key);
    if (found == end()) return 0;
    remove(found);
    return 1;
  }
  // Returns the next entry.
  iterator erase(const_iterator position) {
    if (position.segment_ == nullptr) detail::throw_no_such_key();
    remove(position);
    return iterator::first_from(directory_, position.segment_, position.index_);
  }

  void clear() { *this = {}; }

  // As ConcurrentMap::scan(), a segment at a time. `function` may erase, but must not add a key.
  template <std::invocable<value_type&> Function>
  std::uint64_t scan(std::uint64_t cursor, Function function) {
    Segment* segment = segment_for(cursor);
    if (segment == nullptr) return 0;
    for (std::size_t at = segment->next_entry(0); at != Segment::kNowhere;
         at = segment->next_entry(at + 1)) {
      if (segment->cell(at).hash() >= cursor) function(segment->cell(at).entry);
    }
    return segment->range().after();
  }

  void visit(Visitor& visitor) const { visitor(directory_); }

 private:
  static std::uint64_t hash_of(const Key& key) { return detail::spread_hash<Hash>(key); }

  [[nodiscard]] Segment* segment_for(std::uint64_t hash) const {
    return static_cast<Segment*>(directory_.segment_for(hash));
  }

  [[nodiscard, gnu::always_inline]] iterator look_up(const Key& key, std::uint64_t hash) const {
    Segment* segment = segment_for(hash);
    if (segment == nullptr) return {};
    const std::size_t index = segment->find(key, hash, capacity_);
    return index == Segment::kNowhere ? iterator{} : iterator{&directory_, segment, index};
  }

  [[nodiscard]] V& value_at(const Key& key) const {
    const iterator found = look_up(key, hash_of(key));
    if (found.segment_ == nullptr) detail::throw_no_such_key();
    return found->second;
  }

  void remove(const_iterator position) {
    position.segment_->erase(position.index_);
    --size_;
  }

  // Replaces a full segment: with a clean one if erased cells fill it, with a larger one while it
  // is the only one, and else with two.
  void grow(Segment* full) {
    const bool is_crowded = full == nullptr || full->size() > Segment::limit_for(capacity_) / 4 * 3;
    if (is_crowded && capacity_ == Segment::kMaxCapacity) return split(*full);
    const std::size_t capacity =
        is_crowded ? std::max(2 * capacity_, detail::kGroupCells) : capacity_;
    Segment* clean = Segment::make(full == nullptr ? detail::HashRange{} : full->range(), capacity);
    if (full != nullptr) full->move_entries(*clean, *clean);
    directory_.assign(clean->range(), clean);
    capacity_ = capacity;
  }

  void split(Segment& full) {
    if (full.range().depth == detail::HashDirectory::kMaxDepth) detail::throw_too_many_collisions();
    Segment* lower = Segment::make(full.range().lower_half(), capacity_);
    Segment* upper = Segment::make(full.range().upper_half(), capacity_);
    directory_.prepare(lower->range());
    full.move_entries(*lower, *upper);
    directory_.assign(lower->range(), lower);
    directory_.assign(upper->range(), upper);
  }

  detail::HashDirectory directory_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;  // of every segment
};

}  // namespace tandem
