#pragma once

// The interface that Vector and Deque share. Each brings its own `Ends`, which knows the positions
// that are in use in a ChunkTree, and how to make and drop chunks as they change.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include "tandem/detail/chunk_iterator.h"
#include "tandem/detail/compare_elements.h"
#include "tandem/detail/container_errors.h"

namespace tandem::detail {

// T may be incomplete here, as in a tree whose nodes hold their children, so only the bodies of
// functions ask how it is stored.
template <class T, class Ends>
class Sequence {
  using Shape = typename Ends::Shape;
  using Storage = Stored<T>;

 public:
  using value_type = T;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T&;
  using const_reference = const T&;
  using pointer = T*;
  using const_pointer = const T*;
  using iterator = ChunkIterator<T, Shape>;
  using const_iterator = ChunkIterator<const T, Shape>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;

  Sequence() = default;
  explicit Sequence(std::size_t count) { resize(count); }
  Sequence(std::size_t count, const T& value) { resize(count, value); }
  Sequence(std::initializer_list<T> values) : Sequence(values.begin(), values.end()) {}
  template <std::input_iterator Iterator>
  Sequence(Iterator first, Iterator last) {
    fill_from(first, last);
  }

  Sequence(const Sequence& other) : Sequence(other.begin(), other.end()) {}
  Sequence& operator=(const Sequence& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }

  // A move leaves `other` empty.
  // NOLINTBEGIN(*-noexcept-move*,*-noexcept-swap): storing a Member throws outside a Scope
  Sequence(Sequence&& other) { *this = std::move(other); }
  Sequence& operator=(Sequence&& other) {
    ends_ = std::exchange(other.ends_, {});
    return *this;
  }
  void swap(Sequence& other) { std::swap(ends_, other.ends_); }
  friend void swap(Sequence& left, Sequence& right) { left.swap(right); }
  // NOLINTEND(*-noexcept-move*,*-noexcept-swap)

  void assign(std::size_t count, const T& value) { *this = Sequence(count, value); }
  void assign(std::initializer_list<T> values) { *this = Sequence(values); }
  template <std::input_iterator Iterator>
  void assign(Iterator first, Iterator last) {
    *this = Sequence(first, last);
  }

  [[nodiscard]] std::size_t size() const noexcept { return ends_.size; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t max_size() const noexcept { return PTRDIFF_MAX / sizeof(T); }

  T& operator[](std::size_t index) { return element(index); }
  const T& operator[](std::size_t index) const { return element(index); }
  [[nodiscard]] T& at(std::size_t index) { return element(index); }
  [[nodiscard]] const T& at(std::size_t index) const { return element(index); }
  [[nodiscard]] T& front() { return element(0); }
  [[nodiscard]] const T& front() const { return element(0); }
  [[nodiscard]] T& back() { return element(size() - 1); }
  [[nodiscard]] const T& back() const { return element(size() - 1); }

  [[nodiscard]] iterator begin() { return first_as<T>(); }
  [[nodiscard]] const_iterator begin() const { return first_as<const T>(); }
  [[nodiscard]] iterator end() { return begin() + std::ssize(*this); }
  [[nodiscard]] const_iterator end() const { return begin() + std::ssize(*this); }
  [[nodiscard]] const_iterator cbegin() const { return begin(); }
  [[nodiscard]] const_iterator cend() const { return end(); }
  [[nodiscard]] reverse_iterator rbegin() { return reverse_iterator(end()); }
  [[nodiscard]] const_reverse_iterator rbegin() const { return crbegin(); }
  [[nodiscard]] reverse_iterator rend() { return reverse_iterator(begin()); }
  [[nodiscard]] const_reverse_iterator rend() const { return crend(); }
  [[nodiscard]] const_reverse_iterator crbegin() const { return const_reverse_iterator(end()); }
  [[nodiscard]] const_reverse_iterator crend() const { return const_reverse_iterator(begin()); }

  // An addition that throws has changed nothing.
  void push_back(const T& value) { emplace_back(value); }
  void push_back(T&& value) { emplace_back(std::move(value)); }
  template <class Given>
    requires kPassesAsPointer<T, Given*>
  void push_back(Given* object) {
    emplace_back(object);
  }
  template <class... Args>
  T& emplace_back(Args&&... args) {
    auto built = Storage::build(std::forward<Args>(args)...);  // first: `args` may be about to move
    auto& cell = ends_.room_at_back();
    assign_cell(cell, std::move(built));
    ++ends_.size;
    return Storage::value_in(cell);
  }

  void pop_back() {
    Storage::vacate(cell_at(size() - 1));
    ends_.forget_back();
  }

  void clear() { ends_ = {}; }

  // Chunks go back as they empty, so there is nothing left to do.
  void shrink_to_fit() {}

  // The rest take time for each element that they add, remove or shift.

  void resize(std::size_t count) {
    if constexpr (copies_plainly() &&
                  (kIsPlainMember<T> || std::is_trivially_default_constructible_v<T>)) {
      resize(count, T());
    } else {
      while (size() > count) pop_back();
      ends_.make_room_for(count);
      while (size() < count) emplace_back();
    }
  }
  // NOLINTBEGIN(performance-unnecessary-value-param): it may be an element that is about to move
  void resize(std::size_t count, T value) {
    while (size() > count) pop_back();
    if constexpr (copies_plainly()) {
      grow_plainly_to(count, [&]() -> const T& { return value; });
    } else {
      ends_.make_room_for(count);
      while (size() < count) emplace_back(value);
    }
  }
  iterator insert(const_iterator position, T value) { return emplace(position, std::move(value)); }
  iterator insert(const_iterator position, std::size_t count, T value) {
    return insert_with(position, [&](auto add) {
      for (; count != 0; --count) add(value);
    });
  }
  // NOLINTEND(performance-unnecessary-value-param)
  iterator insert(const_iterator position, std::initializer_list<T> values) {
    return insert(position, values.begin(), values.end());
  }
  template <std::input_iterator Iterator>
  iterator insert(const_iterator position, Iterator first, Iterator last) {
    return insert_with(position, [&](auto add) {
      for (; first != last; ++first) add(*first);
    });
  }
  template <class... Args>
  iterator emplace(const_iterator position, Args&&... args) {
    const difference_type index = position - cbegin();
    if constexpr (Ends::kHasTwoEnds) {
      if (2 * index < std::ssize(*this)) {
        emplace_front(std::forward<Args>(args)...);
        if (index == 0) return begin();
        auto added = std::move(*cells());
        move_cells(cells() + 1, cells() + 1 + index, cells());
        cells()[index] = std::move(added);
        return begin() + index;
      }
    }
    emplace_back(std::forward<Args>(args)...);
    if (index == std::ssize(*this) - 1) return begin() + index;
    const auto last = cells() + std::ssize(*this);
    auto added = std::move(last[-1]);
    move_cells_backward(cells() + index, last - 1, last);
    cells()[index] = std::move(added);
    return begin() + index;
  }

  iterator erase(const_iterator position) { return erase(position, position + 1); }
  iterator erase(const_iterator first, const_iterator last) {
    if (last > cend()) throw_no_such_element(Shape::kName, size(), size());
    const difference_type before = first - cbegin();
    const difference_type count = last - first;
    if (count == 0) return begin() + before;
    const auto gap = cells() + before;
    if constexpr (Ends::kHasTwoEnds) {
      if (before < cend() - last) {
        move_cells_backward(cells(), gap, gap + count);
        for (difference_type i = 0; i < count; ++i) pop_front();
        return begin() + before;
      }
    }
    move_cells(gap + count, cells() + std::ssize(*this), gap);
    for (difference_type i = 0; i < count; ++i) pop_back();
    return begin() + before;
  }

  // As std::erase_if() and std::erase(). They return how many elements they erased.
  template <class Predicate>
  friend std::size_t erase_if(Sequence& sequence, Predicate predicate) {
    const auto first = sequence.cells();
    const auto last = first + std::ssize(sequence);
    const difference_type count = last - std::remove_if(first, last, [&](auto& cell) {
                                    return predicate(Storage::value_in(cell));
                                  });
    sequence.erase(sequence.cend() - count, sequence.cend());
    return static_cast<std::size_t>(count);
  }
  template <class Value>
  friend std::size_t erase(Sequence& sequence, const Value& value) {
    return erase_if(sequence, [&](const T& candidate) { return candidate == value; });
  }

  friend bool operator==(const Sequence& left, const Sequence& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end());
  }
  template <HasLess U = T>
  friend auto operator<=>(const Sequence& left, const Sequence& right) {
    return compare_elements(left, right);
  }

  void visit(Visitor& visitor) const {
    if (PartSink* parts = visitor.part_sink()) [[unlikely]] {
      const std::size_t* first = nullptr;
      if constexpr (Ends::kHasTwoEnds) first = &ends_.first;
      parts->add_sequence(part_at(ends_), first);
    }
    visitor(ends_.chunks);
  }

 protected:
  Ends& ends() { return ends_; }
  [[nodiscard]] const Ends& ends() const { return ends_; }

  // Only a Deque has these two.
  template <class... Args>
  T& emplace_front(Args&&... args) {
    auto built = Storage::build(std::forward<Args>(args)...);
    auto& cell = ends_.room_at_front();
    assign_cell(cell, std::move(built));
    ends_.add_front();
    return Storage::value_in(cell);
  }
  void pop_front()
    requires Ends::kHasTwoEnds
  {
    Storage::vacate(cell_at(0));
    ends_.forget_front();
  }

 private:
  template <class Element>
  [[nodiscard]] ChunkIterator<Element, Shape> first_as() const {
    return {ends_.chunks, static_cast<difference_type>(ends_.first)};
  }

  // Shifting these moves no boxed element.
  [[nodiscard]] auto cells() const { return first_as<typename Storage::Cell>(); }

  [[nodiscard, gnu::always_inline]] auto& cell_at(std::size_t index) const {
    if (index >= size()) [[unlikely]] {
      throw_no_such_element(Shape::kName, index, size());
    }
    constexpr std::size_t kLength = kChunkLength<T, Shape>;
    const std::size_t at = ends_.first + index;
    return static_cast<typename Storage::Cell*>(ends_.chunks.at(at / kLength))[at % kLength];
  }
  [[nodiscard, gnu::always_inline]] T& element(std::size_t index) const {
    return Storage::value_in(cell_at(index));
  }

  // Whether an element is copied with none of the user's code. Any of that might leave the Scope,
  // and chunks could then move from under the plain pointers of a loop that fills one at a time.
  static constexpr bool copies_plainly() {
    return kIsPlainMember<T> || (!Storage::kIsBoxed && std::is_trivially_copy_constructible_v<T> &&
                                 std::is_trivially_move_assignable_v<T>);
  }

  // Adds copies of what `next()` gives, until there are `count` elements. The first in each chunk
  // makes the room, and the rest of that chunk needs no test.
  template <class Next>
  void grow_plainly_to(std::size_t count, Next next) {
    ends_.make_room_for(count);
    while (size() < count) {
      emplace_back(next());
      const auto rest = (cells() + (std::ssize(*this) - 1)).run_from(count - size() + 1).subspan(1);
      for (T& cell : rest) assign_cell(cell, Storage::build(next()));
      ends_.size += rest.size();
    }
  }
  void append_plainly(std::span<const T> values) {
    grow_plainly_to(size() + values.size(),
                    [value = values.data()]() mutable -> const T& { return *value++; });
  }

  // For a sequence that is empty.
  template <std::input_iterator Iterator>
  void fill_from(Iterator first, Iterator last) {
    if constexpr (std::random_access_iterator<Iterator>) {
      ends_.make_room_for(static_cast<std::size_t>(last - first));
    }
    if constexpr (copies_plainly() &&
                  (std::same_as<Iterator, iterator> || std::same_as<Iterator, const_iterator>)) {
      while (first != last) {
        const std::span<const T> run = first.run_from(static_cast<std::size_t>(last - first));
        append_plainly(run);
        first += std::ssize(run);
      }
    } else if constexpr (copies_plainly() && std::contiguous_iterator<Iterator> &&
                         std::same_as<
                             const std::remove_reference_t<std::iter_reference_t<Iterator>>,
                             const T>) {
      append_plainly({first, last});
    } else {
      for (; first != last; ++first) emplace_back(*first);
    }
  }

  // `produce` calls its argument once for each new element. They are added at the nearer end, and
  // rotated into place when nothing more can throw.
  template <class Produce>
  iterator insert_with(const_iterator position, Produce produce) {
    const difference_type index = position - cbegin();
    const difference_type old_size = std::ssize(*this);
    const bool is_at_front = Ends::kHasTwoEnds && 2 * index < old_size;
    try {
      produce([&]<class... Args>(Args&&... args) {
        if constexpr (Ends::kHasTwoEnds) {
          if (is_at_front) return static_cast<void>(emplace_front(std::forward<Args>(args)...));
        }
        emplace_back(std::forward<Args>(args)...);
      });
    } catch (...) {
      const const_iterator added = is_at_front ? cbegin() : cbegin() + old_size;
      erase(added, added + (std::ssize(*this) - old_size));
      throw;
    }
    const difference_type count = std::ssize(*this) - old_size;
    const auto first = cells();
    if (is_at_front) {
      std::reverse(first, first + count);
      std::rotate(first, first + count, first + count + index);
    } else {
      std::rotate(first + index, first + old_size, first + old_size + count);
    }
    return begin() + index;
  }

  Ends ends_;
};

}  // namespace tandem::detail
