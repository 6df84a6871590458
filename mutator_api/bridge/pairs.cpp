#include "mutator_api/bridge/pairs.h"

#include <stdexcept>
#include <utility>

#include "tandem/identity_hash.h"
#include "tandem/make.h"
#include "tandem/scope.h"

namespace tandem::detail::bridge {

void Pairs::add(TypedOpaque managed, void* foreign) {
  if (managed.object == nullptr || foreign == nullptr) {
    throw std::invalid_argument("tandem: pair() was given null; a pair needs both its sides");
  }
  const auto old = by_foreign_.find(foreign);
  const bool is_new = old == by_foreign_.end();
  if (find(managed.object) != by_foreign_.end() ||
      (!is_new && old->second.managed.lock() != nullptr)) {
    throw std::invalid_argument(
        "tandem: pair() was given an object that has a twin; look for the twin first");
  }
  Pair pair{managed.object, managed.tag, tandem::identity_hash(managed.object), nullptr, nullptr};
  renew(pair, managed.object);
  // Whatever can throw comes before any change.
  decltype(by_hash_) spare{{pair.hash, old}};
  auto hashed = spare.extract(spare.begin());
  if (!is_new) forget_hash(old);
  hashed.mapped() = by_foreign_.insert_or_assign(foreign, std::move(pair)).first;
  by_hash_.insert(std::move(hashed));
  if (is_new) {
    context_.foreign.retain(foreign);
    ++context_.pairs;
  }
}

TypedOpaque Pairs::managed_twin(void* foreign) {
  const auto entry = by_foreign_.find(foreign);
  if (entry == by_foreign_.end()) return {};
  Opaque* managed = entry->second.managed.lock();
  if (managed != nullptr) renew(entry->second, managed);
  return {managed, entry->second.tag};
}

void* Pairs::foreign_twin(const void* managed) {
  const auto entry = find(managed);
  if (entry == by_foreign_.end()) return nullptr;
  renew(entry->second, entry->second.managed.lock());
  context_.foreign.retain(entry->first);
  return entry->first;
}

void Pairs::renew(Pair& pair, Opaque* managed) {
  Lease* lease = pair.lease.lock();
  if (lease == nullptr) {
    lease = make<Lease>();
    pair.lease_watch = lease;
    pair.lease = lease;
  }
  lease->managed = managed;
}

Pairs::Table::iterator Pairs::find(const void* managed) {
  const auto [first, last] = by_hash_.equal_range(tandem::identity_hash(managed));
  for (auto entry = first; managed != nullptr && entry != last; ++entry) {
    if (entry->second->second.managed.lock() == managed) return entry->second;
  }
  return by_foreign_.end();
}

// Returns whether the pair goes on.
bool Pairs::review(void* foreign, Pair& pair) const {
  const Scope scope(no_wait);
  Opaque* managed = pair.managed.lock();
  if (managed == nullptr) return false;
  const bool is_in_use = context_.foreign.count(foreign) > 1;
  Lease* lease = pair.lease_watch.lock();
  if (lease != nullptr) lease->managed = is_in_use ? managed : nullptr;
  return is_in_use || lease != nullptr;
}

void Pairs::sweep() {
  Slices slices(context_);
  for (void* foreign = nullptr;; slices.step()) {
    const auto entry = by_foreign_.upper_bound(foreign);
    if (entry == by_foreign_.end()) return;
    foreign = entry->first;
    if (!review(foreign, entry->second)) end(entry);
  }
}

void Pairs::release_all() {
  for (Slices slices(context_); !by_foreign_.empty(); slices.step()) end(by_foreign_.begin());
}

void Pairs::forget_hash(Table::iterator entry) {
  auto hashed = by_hash_.lower_bound(entry->second.hash);
  while (hashed->second != entry) ++hashed;
  by_hash_.erase(hashed);
}

void Pairs::end(Table::iterator entry) {
  void* foreign = entry->first;
  forget_hash(entry);
  by_foreign_.erase(entry);
  --context_.pairs;
  context_.foreign.release(foreign);
}

}  // namespace tandem::detail::bridge
