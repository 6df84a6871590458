#include "tandem/detail/version_handle.h"

#include <cstdint>
#include <stdexcept>

#include "mutator_api/containers/versioned/differences.h"
#include "mutator_api/containers/versioned/version_tree.h"

namespace tandem::detail {

// What the handles of one map share.
struct VersionHistory {
  explicit VersionHistory(Executor owner) : executor(owner) {}

  // From any thread. Members release and acquire, which hands `next_released` to the owner.
  void release(Version* version) {
    Version* rest = released.get();
    do {
      version->next_released = rest;
    } while (!released.compare_exchange(rest, version));
  }

  void splice_released(std::size_t most) {
    for (; most != 0 && (taken || released); --most) {
      Version* version = taken ? taken.get() : released.exchange(nullptr);
      taken = version->next_released.exchange(nullptr);
      tree.splice_out(version);
    }
  }

  void visit(Visitor& visitor) const { visitor(tree, released, taken); }

  const Executor executor;
  VersionTree tree;
  // Without an executor, the versions whose handles have died wait in these two lists. The
  // finalizer thread adds to the first; the owner takes all of it at once, and works through the
  // second.
  Member<Version> released;
  Member<Version> taken;
};

namespace {

// More than the one version that an edit adds.
constexpr std::size_t kSplicesPerEdit = 4;

}  // namespace

VersionHandle::~VersionHandle() {
  Version* version = version_.get();
  if (version == nullptr) return;
  VersionHistory& shared = *history_;
  version_ = nullptr;
  if (shared.executor == Executor()) {
    shared.release(version);
  } else {
    shared.tree.splice_out(version);
  }
}

VersionHistory& VersionHandle::history() const {
  require_scope("using a VersionedMap");
  if (!version_) {
    throw std::logic_error(
        "tandem: a VersionedMap was used after its finalizer ran; do not publish one from a "
        "destructor, or use one in the destructor of an object that its values refer to");
  }
  return *history_;
}

void VersionHandle::bind_to_empty(Executor executor) {
  history_ = make<VersionHistory>(executor);
  version_ = history_->tree.add_base();
}

Executor VersionHandle::prepare_change() const {
  VersionHistory& shared = history();
  shared.splice_released(kSplicesPerEdit);
  shared.tree.purge_some();
  return shared.executor;
}

void VersionHandle::bind_to_change(const VersionHandle& from, const void* key, const void* value) {
  require_weak_pair(key, value);
  history_ = from.history_;
  version_ = history_->tree.add_change(from.version_.get(), key, value);
}

void VersionHandle::add_to_only_version(const void* key, const void* value) {
  WeakEntry* entry = WeakEntry::make(key, value);
  version_->table.insert(entry);
}

void* VersionHandle::get(const void* key) const {
  VersionHistory& shared = history();
  const WeakEntry* entry = nullptr;
  std::size_t consulted = 0;
  for (const Version* version = version_.get(); version != nullptr && entry == nullptr;
       version = version->neighbour.get(), ++consulted) {
    entry = version->table.find(key);
  }
  void* value = entry != nullptr ? entry->cell->value() : nullptr;
  shared.splice_released(consulted);  // so that a map that is only read gets quicker too
  return value;
}

const WeakTable* VersionHandle::flatten() const {
  history().splice_released(SIZE_MAX);
  auto* table = make<WeakTable>();
  for (const Version* version = version_.get(); version != nullptr;
       version = version->neighbour.get()) {
    clone_missing(*table, version->table);
  }
  return table;
}

void VersionHandle::purge() const {
  VersionHistory& shared = history();
  shared.splice_released(SIZE_MAX);
  shared.tree.purge();
}

VersionedMapStats VersionHandle::stats() const {
  const Ring<Version>& versions = history().tree.versions();
  VersionedMapStats stats{.versions = versions.size()};
  versions.for_each([&](const Version* version) { stats.entries += version->table.size(); });
  for (const Version* version = version_.get(); version != nullptr;
       version = version->neighbour.get()) {
    ++stats.lookup_length;
  }
  return stats;
}

}  // namespace tandem::detail
