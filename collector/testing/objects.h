#pragma once

// Managed types for tests, and short ways to make and inspect them from outside a Scope.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "tandem/tandem.h"

namespace tandem::test {

inline constexpr std::size_t kKiB = std::size_t{1} << 10;
inline constexpr std::size_t kMiB = std::size_t{1} << 20;

// Counts its death, which shows that a trace did not reach it.
class Mortal {
 public:
  explicit Mortal(std::atomic<int>& deaths) : deaths_(deaths) {}
  Mortal(const Mortal&) = delete;
  Mortal& operator=(const Mortal&) = delete;
  ~Mortal() { ++deaths_; }

 private:
  std::atomic<int>& deaths_;
};

struct Node {
  explicit Node(std::size_t number = 0, Node* rest = nullptr) : value(number), next(rest) {}
  void visit(Visitor& visitor) const { visitor(next, mortal); }

  std::size_t value;
  Member<Node> next;
  Member<Mortal> mortal;
};

inline constexpr std::size_t kNodeBytes = detail::cell_bytes_for(sizeof(Node));

using Nodes = Array<Member<Node>>;
using Words = Array<std::size_t>;

template <class Function>
auto in_scope(Function function) {
  const Scope scope;
  return function();
}

template <class T, class... Args>
Root<T> make_rooted(Args&&... args) {
  const Scope scope;
  return make<T>(std::forward<Args>(args)...);
}

template <class T>
Root<Array<T>> make_rooted_array(std::size_t length) {
  const Scope scope;
  return make_array<T>(length);
}

template <class T>
Pin<T> pin_of(const Root<T>& root) {
  const Scope scope;
  return Pin<T>(root.get());
}

template <class T>
std::uintptr_t address_in(const Root<T>& root) {
  const Scope scope;
  return detail::address_of(root.get());
}

template <class T>
std::uintptr_t address_of_elements(const Root<Array<T>>& root) {
  const Scope scope;
  const auto view = root->read();
  return detail::address_of(view.data());
}

inline std::size_t value_in(const Root<Node>& root) {
  const Scope scope;
  return root->value;
}

// A list whose values count down from `length` to 1.
inline Root<Node> make_list(std::size_t length) {
  const Scope scope;
  Node* head = nullptr;
  for (std::size_t value = 1; value <= length; ++value) head = make<Node>(value, head);
  return head;
}

inline bool is_list(const Root<Node>& head, std::size_t length) {
  const Scope scope;
  const Node* node = head.get();
  for (; node != nullptr && node->value == length; node = node->next.get()) --length;
  return node == nullptr && length == 0;
}

}  // namespace tandem::test
