#include "collector/lifetime/dying_batch.h"

#include <new>
#include <utility>

namespace tandem::detail {

Families::Families(std::pmr::memory_resource& scratch, bool are_needed) : scratch_(scratch) {
  if (are_needed) towards_head_.emplace(scratch);
}

[[gnu::noinline]] void Families::add_relation(const Object* owner, const Object* owned) {
  const Object* head = head_of(owner);
  try {
    if (const Object* other = head_of(owned); other != head) {
      towards_head_->set(address_of(other), head);
    }
  } catch (const std::bad_alloc&) {
    forget();
  }
}

// It halves each path that it walks.
const Object* Families::head_of(const Object* object) {
  for (;;) {
    const Object* step = towards_head_->get(address_of(object));
    if (step == nullptr) return object;
    const Object* next_step = towards_head_->get(address_of(step));
    if (next_step == nullptr) return step;
    towards_head_->set(address_of(object), next_step);
    object = next_step;
    give_way_after(1);
  }
}

void Families::split(DyingBatches& batches) {
  if (!towards_head_) return;
  const DyingCursor first = batches.front().objects.first;
  DyingBatches parts;
  // A key is an executor, or the address of a family's head, which is larger than any of those.
  WordMap<DyingBatch> by_key(scratch_);
  try {
    for_each_dying(first, [&](const Object* object) {
      const Object* head = head_of(object);
      const ExecutorIndex executor = executor_of(object);
      const std::uintptr_t key = executor == executor_of(head) ? executor : address_of(head);
      if (by_key.get(key) == nullptr) by_key.set(key, &parts.emplace_back());
    });
  } catch (const std::bad_alloc&) {
    return;
  }
  for_each_dying(first, [&](Object* object) {
    DyingBatch* own = by_key.get(address_of(head_of(object)));
    (own != nullptr ? own : by_key.get(executor_of(object)))->objects.push_back(object);
  });
  batches = std::move(parts);
}

}  // namespace tandem::detail
