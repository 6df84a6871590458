// Compiled once in each mode. The program gives each step of a legal use to either half, in every
// combination.

#include <array>
#include <cstdio>
#include <optional>

#include "tandem/tandem.h"

struct Link {
  tandem::Member<Link> next;
  void visit(tandem::Visitor& visitor) const { visitor(next); }
};
using Links = tandem::Array<tandem::Member<Link>>;
using View = tandem::ArrayView<tandem::Member<Link>>;

struct Half {
  void (*open_scope)(std::optional<tandem::Scope>& scope);
  Link* (*make)();
  void (*store)(tandem::Member<Link>& member, Link* link);
  void (*open_view)(void* storage, Links* links);
  void (*close_view)(View* view);
  Link* (*load)(const tandem::Member<Link>& member);
  void (*close_scope)(std::optional<tandem::Scope>& scope);
};
extern const Half kCheckedHalf;
extern const Half kUncheckedHalf;

namespace {

constexpr Half kThisHalf{
    .open_scope = [](std::optional<tandem::Scope>& scope) { scope.emplace(); },
    .make = [] { return tandem::make<Link>(); },
    .store = [](tandem::Member<Link>& member, Link* link) { member = link; },
    .open_view = [](void* storage, Links* links) { ::new (storage) View(links->write()); },
    .close_view = [](View* view) { view->~View(); },
    .load = [](const tandem::Member<Link>& member) { return member.get(); },
    .close_scope = [](std::optional<tandem::Scope>& scope) { scope.reset(); }};

}  // namespace

#ifndef TANDEM_CHECKED
const Half kUncheckedHalf = kThisHalf;
#else
const Half kCheckedHalf = kThisHalf;

int main() {
  tandem::Heap heap({.max_heap_bytes = 64 << 20, .stress = true});
  tandem::Root<Link> kept;
  for (unsigned choices = 0; choices < 1U << 8; ++choices) {
    const auto half = [choices](unsigned step) {
      return (choices >> step & 1) != 0 ? kCheckedHalf : kUncheckedHalf;
    };
    std::optional<tandem::Scope> scope;
    half(0).open_scope(scope);
    Link* link = half(1).make();
    half(2).store(link->next, kept.get());
    kept = link;

    alignas(View) std::array<std::byte, sizeof(View)> storage{};
    half(3).open_view(storage.data(), tandem::make_array<tandem::Member<Link>>(1000));
    View* view = std::launder(reinterpret_cast<View*>(storage.data()));
    half(4).store((*view)[999], link);
    if (half(5).load((*view)[999]) != link) return 1;
    half(6).close_view(view);
    half(7).close_scope(scope);
  }
  heap.compact();

  const tandem::Scope scope;
  unsigned length = 0;
  for (const Link* link = kept.get(); link != nullptr; link = link->next.get()) ++length;
  return length == 1U << 8 && std::puts("every pairing works") >= 0 ? 0 : 1;
}
#endif
