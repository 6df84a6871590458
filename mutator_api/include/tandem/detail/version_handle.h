#pragma once

#include <cstddef>

#include "tandem/detail/weak_table.h"
#include "tandem/executor.h"
#include "tandem/member.h"
#include "tandem/visitor.h"

namespace tandem {

// What all the versions of a VersionedMap hold, and what a look-up in one of them costs.
struct VersionedMapStats {
  std::size_t versions = 0;       // with those that have yet to be spliced out
  std::size_t entries = 0;        // in all of them
  std::size_t lookup_length = 0;  // the most versions that a look-up in this one consults
};

namespace detail {

struct VersionHistory;
struct Version;

// A VersionedMap without its types. It starts unbound, so that no version is made for a handle that
// then cannot be allocated.
class VersionHandle {
 public:
  VersionHandle() = default;
  VersionHandle(const VersionHandle&) = delete;
  VersionHandle& operator=(const VersionHandle&) = delete;
  ~VersionHandle();

  void bind_to_empty(Executor executor);
  void bind_to_change(const VersionHandle& from, const void* key, const void* value);
  // For thaw(), while nobody else has seen the map. It must lack the key.
  void add_to_only_version(const void* key, const void* value);

  // Splices out a few dead versions, and says where the next handle is to be finalized.
  [[nodiscard]] Executor prepare_change() const;

  [[nodiscard]] void* get(const void* key) const;
  // A table of the caller's own, which may have erasures.
  [[nodiscard]] const WeakTable* flatten() const;
  void purge() const;
  [[nodiscard]] VersionedMapStats stats() const;

  void visit(Visitor& visitor) const { visitor(history_, version_); }

 private:
  [[nodiscard]] VersionHistory& history() const;

  Member<VersionHistory> history_;
  Member<Version> version_;
};

}  // namespace detail
}  // namespace tandem
