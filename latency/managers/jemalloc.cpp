// The two baselines that free objects as they die: unique_ptr and shared_ptr, both on jemalloc.

#include <jemalloc/jemalloc.h>

#include <memory>
#include <string>
#include <system_error>

#include "latency/managers/drive.h"
#include "latency/managers/huge_page_arena.h"
#include "latency/managers/managers.h"
#include "latency/managers/owning.h"

namespace tandem::latency {
namespace {

struct Unique {
  template <class T>
  using Pointer = std::unique_ptr<T>;

  template <class T>
  static Pointer<T> make(auto... size) {
    return std::make_unique<T>(size...);
  }

  template <class T>
  static Pointer<T> make_for_overwrite(Word size) {
    return std::make_unique_for_overwrite<T>(size);
  }
};

// The counts are atomic, since a run has threads. Reads borrow plain pointers: the best case.
struct Shared {
  template <class T>
  using Pointer = std::shared_ptr<T>;

  template <class T>
  static Pointer<T> make(auto... size) {
    return std::make_shared<T>(size...);
  }

  template <class T>
  static Pointer<T> make_for_overwrite(Word size) {
    return std::make_shared_for_overwrite<T>(size);
  }
};

template <class Ownership>
class Jemalloc final : public OwningManager<Ownership> {
 public:
  using Attachment = HugePageArena;

  void release_memory() override {
    const std::string purge = "arena." + std::to_string(MALLCTL_ARENAS_ALL) + ".purge";
    if (const int error = mallctl(purge.c_str(), nullptr, nullptr, nullptr, 0); error != 0) {
      throw std::system_error(error, std::generic_category(), "jemalloc's purge");
    }
  }
};

}  // namespace

Measurement measure_jemalloc(const RunSpec& spec) {
  Jemalloc<Unique> manager;
  return drive(spec, manager);
}

Measurement measure_jemalloc_huge(const RunSpec& spec) {
  HugePageArena::enable();
  return measure_jemalloc(spec);
}

Measurement measure_shared_ptr(const RunSpec& spec) {
  Jemalloc<Shared> manager;
  return drive(spec, manager);
}

}  // namespace tandem::latency
