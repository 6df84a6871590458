// The stop-the-world baseline: libgc, with parallel marking.

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc.h>
#include <gc/gc_mark.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#include "latency/managers/drive.h"
#include "latency/managers/drive_shared.h"
#include "latency/managers/managers.h"
#include "latency/managers/native.h"
#include "latency/managers/plain.h"

namespace tandem::latency {
namespace {

// A workload's Roots are found on its thread's stack.
class Boehm final : public NativeManager<Plain> {
 public:
  class Attachment {
   public:
    Attachment() {
      GC_stack_base base{};
      GC_get_stack_base(&base);
      GC_register_my_thread(&base);
    }
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment() { GC_unregister_my_thread(); }
  };

  // The heap starts at its limit and is used up before each collection, which is libgc's best case
  // for speed. Where RSS is the point, it starts small.
  explicit Boehm(const RunSpec& spec) {
    const bool start_large = !spec.workload->fragments();
    if (start_large) setenv("GC_USE_ENTIRE_HEAP", "1", 0);
    GC_INIT();
    GC_allow_register_threads();  // Starts the marker threads too.
    GC_set_max_heap_size(spec.heap_bytes());
    if (!start_large) return;
    if (GC_expand_hp(spec.heap_bytes() - (4 * kMiB)) == 0) throw std::bad_alloc();
    advise_huge_pages();
  }

  // libgc clears all but atomic blocks, and all zeros is how the workloads' objects start.
  template <class T>
  static Plain<T> make() {
    return Plain<T>(GC_MALLOC(sizeof(T)));
  }

  static Plain<Words> make_words(Word size, auto fill) {
    const Plain<Words> words(GC_MALLOC_ATOMIC(size * sizeof(Word)));
    fill(words.get());
    return words;
  }

  template <class T>
  static Plain<Array<T>> make_array(Word size) {
    return Plain<Array<T>>(GC_MALLOC_IGNORE_OFF_PAGE(size * sizeof(Plain<T>)));
  }

  Counters counters() override { return {.collections = GC_get_gc_no()}; }
  void release_memory() override { GC_gcollect_and_unmap(); }

 private:
  // libgc has no option for them. Its bounds are loose, and the kernel skips what is not mapped.
  static void advise_huge_pages() {
    auto* first = static_cast<char*>(GC_least_plausible_heap_addr);
    first -= reinterpret_cast<std::uintptr_t>(first) % static_cast<unsigned>(getpagesize());
    const auto* last = static_cast<char*>(GC_greatest_plausible_heap_addr);
    madvise(first, static_cast<std::size_t>(last - first), MADV_HUGEPAGE);
  }
};

}  // namespace

Measurement measure_boehm(const RunSpec& spec) {
  Boehm manager(spec);
  return spec.workload->shares_index() ? drive_shared(spec, manager) : drive(spec, manager);
}

}  // namespace tandem::latency
