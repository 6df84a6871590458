#pragma once

#include <cstddef>
#include <utility>

#include "tandem/member.h"
#include "tandem/visitor.h"

namespace tandem::detail {

// A circular list of managed objects that have the Members `next` and `previous`. Turning it gives
// each a turn, however many come and go.
template <class Item>
class Ring {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] Item* front() const noexcept { return front_.get(); }

  void turn() { front_ = front_->next; }

  void push_back(Item* item) {
    Item* first = size_++ == 0 ? item : front();
    Item* last = first == item ? item : first->previous.get();
    item->next = first;
    item->previous = last;
    last->next = item;
    first->previous = item;
    if (first == item) front_ = item;
  }

  void remove(Item* item) {
    if (--size_ == 0) {
      front_ = nullptr;
    } else {
      if (front_ == item) turn();
      item->previous->next = item->next;
      item->next->previous = item->previous;
    }
    item->next = nullptr;
    item->previous = nullptr;
  }

  void clear() noexcept {
    front_ = nullptr;
    size_ = 0;
  }

  void trade_with(Ring& other) {
    front_ = other.front_.exchange(front());
    std::swap(size_, other.size_);
  }

  // `function(Item*)` may remove the item that it is given, and no other.
  template <class Function>
  void for_each(Function function) const {
    Item* item = front();
    for (std::size_t left = size_; left != 0; --left)
      function(std::exchange(item, item->next.get()));
  }

  void visit(Visitor& visitor) const { visitor(front_); }

 private:
  Member<Item> front_;
  std::size_t size_ = 0;
};

}  // namespace tandem::detail
