#pragma once

#include <concepts>

#include "tandem/detail/check.h"
#include "tandem/detail/version_handle.h"
#include "tandem/executor.h"
#include "tandem/visitor.h"

namespace tandem {

template <class Key, class Value>
class VersionedMap;

namespace detail {
template <class Key, class Value>
struct WeakItems;
}

// The first version of a new map, which is empty. With an executor, dead versions are spliced out
// there, and only its thread may use the map. Without one, later calls on the map splice them out.
template <class Key, class Value>
[[nodiscard]] VersionedMap<Key, Value>* make_versioned_map(Executor executor = {});

// A handle to one version of a map from managed objects, by identity, to managed objects. Its
// contents never change, except that keys are weak as in a WeakMap. The versions of a map share
// their storage, so only one thread at a time may use any of them, even to read.
template <class Key, class Value>
class VersionedMap {
  struct Passkey {
    explicit Passkey() = default;
  };

 public:
  explicit VersionedMap(Passkey /*use make_versioned_map*/) {}

  // Null if this version lacks the key.
  [[nodiscard]] Value* get(const Key* key) const {
    return detail::check::obtained(static_cast<Value*>(handle_.get(detail::check::kept(key))));
  }
  [[nodiscard]] bool contains(const Key* key) const { return get(key) != nullptr; }

  // Each returns a new version. A null value leaves the key out.
  [[nodiscard]] VersionedMap* with(Key* key, Value* value) const {
    auto* changed = make_on<VersionedMap>(handle_.prepare_change(), Passkey());
    changed->handle_.bind_to_change(handle_, detail::check::kept(key), detail::check::kept(value));
    return changed;
  }
  [[nodiscard]] VersionedMap* without(Key* key) const { return with(key, nullptr); }

  // `function` may use the map, but must not end the Scope.
  template <std::invocable<Key*, Value*> Function>
  void for_each(Function function) const {
    const detail::WeakTable* table = detail::check::obtained(handle_.flatten());
    table->entries().for_each([&](const detail::WeakEntry* entry) {
      if (void* key = entry->is_erasure ? nullptr : entry->cell->lock()) {
        function(detail::check::obtained(static_cast<Key*>(key)),
                 detail::check::obtained(static_cast<Value*>(entry->cell->value())));
      }
    });
  }

  // Splices out every finalized version, and removes the entries of collected keys from the rest.
  // Each change does a little of both.
  void purge() const { handle_.purge(); }

  [[nodiscard]] VersionedMapStats stats() const { return handle_.stats(); }

  void visit(Visitor& visitor) const { visitor(handle_); }

 private:
  friend VersionedMap* make_versioned_map<Key, Value>(Executor executor);
  friend detail::WeakItems<Key, Value>;

  detail::VersionHandle handle_;
};

template <class Key, class Value>
VersionedMap<Key, Value>* make_versioned_map(Executor executor) {
  using Map = VersionedMap<Key, Value>;
  auto* map = make_on<Map>(executor, typename Map::Passkey());
  map->handle_.bind_to_empty(executor);
  return map;
}

}  // namespace tandem
