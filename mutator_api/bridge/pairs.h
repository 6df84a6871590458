#pragma once

#include <cstddef>
#include <map>

#include "mutator_api/bridge/slices.h"

namespace tandem::detail::bridge {

// Mirrored pairs: a managed and a foreign object that stand for one value. The foreign lock guards
// them.
class Pairs {
 public:
  explicit Pairs(Context& context) : context_(context) {}

  // Inside a Scope.
  void add(TypedOpaque managed, void* foreign);
  TypedOpaque managed_twin(void* foreign);
  void* foreign_twin(const void* managed);

  // These take the lock. sweep() ends the pairs that have lost a side, and notes which foreign
  // sides are in use.
  void sweep();
  void release_all();

 private:
  // It is only softly reachable. While it lasts, so does a side that has been dropped.
  struct Lease {
    void visit(Visitor& visitor) const { visitor(managed); }
    Member<Opaque> managed;  // null while the foreign side is unused
  };

  // It owns one count of its foreign side.
  struct Pair {
    Weak<Opaque> managed;
    TypeTag tag;
    std::size_t hash;  // of the managed side
    Soft<Lease> lease;
    Weak<Lease> lease_watch;  // looking at `lease` would count as a use
  };
  using Table = std::map<void*, Pair>;

  static void renew(Pair& pair, Opaque* managed);
  Table::iterator find(const void* managed);
  bool review(void* foreign, Pair& pair) const;
  void forget_hash(Table::iterator entry);
  void end(Table::iterator entry);

  Context& context_;
  Table by_foreign_;
  std::multimap<std::size_t, Table::iterator> by_hash_;
};

}  // namespace tandem::detail::bridge
