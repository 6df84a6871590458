// The two ways of running shared-readers with no collector, both on jemalloc's huge pages.

#include <urcu/urcu-memb.h>

#include <memory>

#include "latency/managers/drive_shared.h"
#include "latency/managers/huge_page_arena.h"
#include "latency/managers/managers.h"
#include "latency/managers/native.h"
#include "latency/managers/plain.h"

namespace tandem::latency {
namespace {

// A reader holds a count on each node that it passes.
class AtomicSharedPtr final : public NativeManager<std::shared_ptr> {
 public:
  using Attachment = HugePageArena;

  template <class T>
  static std::shared_ptr<T> make() {
    return std::make_shared<T>();
  }
};

// A reader follows plain pointers in a read section, and call_rcu frees what the writer unlinks.
class Liburcu final : public NativeManager<Plain> {
 public:
  struct Scope {
    Scope() { urcu_memb_read_lock(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { urcu_memb_read_unlock(); }
  };

  struct Attachment : HugePageArena {
    Attachment() { urcu_memb_register_thread(); }
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment() { urcu_memb_unregister_thread(); }
  };

  template <class T>
  static Plain<T> make() {
    return Plain<T>(static_cast<T*>(new Retirable<T>()));
  }

  template <class T>
  static void retire(Plain<T> node) {
    urcu_memb_call_rcu(static_cast<Retirable<T>*>(node.get()),
                       [](rcu_head* head) { delete static_cast<Retirable<T>*>(head); });
  }

 private:
  template <class T>
  struct Retirable : T, rcu_head {};
};

template <class M>
Measurement measure_on_huge_pages(const RunSpec& spec) {
  HugePageArena::enable();
  [[maybe_unused]] const typename M::Attachment attachment;
  M manager;
  return drive_shared(spec, manager);
}

}  // namespace

Measurement measure_atomic_shared_ptr(const RunSpec& spec) {
  return measure_on_huge_pages<AtomicSharedPtr>(spec);
}

Measurement measure_liburcu(const RunSpec& spec) { return measure_on_huge_pages<Liburcu>(spec); }

Measurement measure_undisturbed_readers(const RunSpec& spec) {
  AtomicSharedPtr manager;
  return drive_readers(spec, manager, SharedIndex<AtomicSharedPtr>());
}

}  // namespace tandem::latency
