#include <tandem/tandem.h>

#include <type_traits>

#include "latency/managers/drive.h"
#include "latency/managers/drive_shared.h"
#include "latency/managers/managers.h"
#include "latency/managers/tandem_heap.h"

namespace tandem::latency {
namespace {

class TandemManager final : public Subject {
 public:
  using Scope = tandem::Scope;
  using Visitor = tandem::Visitor;
  struct Attachment {};

  template <class T>
  using Field = Member<T>;
  template <class T>
  using Root = tandem::Root<T>;
  template <class T>
  using Owned = T*;
  template <class T>
  using Array = tandem::Array<Member<T>>;
  using Words = tandem::Array<Word>;
  template <class T>
  using Link = Member<T>;

  TandemManager(const RunSpec& spec, Plan plan) : heap_(heap_options(spec, plan)) {}

  template <class T>
  [[gnu::always_inline]] static T* make() {
    return tandem::make<T>();
  }

  [[gnu::always_inline]] static Words* make_words(Word size, auto fill) {
    Words* words = make_array_for_overwrite<Word>(size);
    auto view = words->write(0, size);
    fill(view.data());
    return words;
  }

  template <class T>
  static Array<T>* make_array(Word size) {
    return tandem::make_array<Member<T>>(size);
  }

  [[gnu::always_inline]] static Word word(Words* words, Word index) { return words->get(index); }

  template <class T>
  [[gnu::always_inline]] static T* get(Array<T>* array, Word index) {
    return array->get(index);
  }

  template <class T>
  [[gnu::always_inline]] static void set(Array<T>* array, Word index,
                                         std::type_identity_t<T*> value) {
    array->set(index, value);
  }

  template <class T>
  [[gnu::always_inline]] static T* take(Array<T>* array, Word index) {
    return array->get(index);
  }

  static void retire(const void* /*node*/) {}

  Counters counters() override { return counters_of(heap_); }
  void release_memory() override { heap_.compact(); }

  // The first call lets a cycle that is under way finish.
  void time_collector(Measurement& window) override {
    heap_.collect();
    const Nanos start = monotonic_now();
    heap_.collect();
    window.cycle_time = monotonic_now() - start;
  }

 private:
  Heap heap_;
};

}  // namespace

Measurement measure_tandem(const RunSpec& spec, Plan plan) {
  TandemManager manager(spec, plan);
  return spec.workload->shares_index() ? drive_shared(spec, manager) : drive(spec, manager);
}

}  // namespace tandem::latency
