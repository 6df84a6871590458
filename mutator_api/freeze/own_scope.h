#pragma once

#include <stdexcept>
#include <string>

#include "arch/linux/stack.h"
#include "collector/mutators/mutator.h"
#include "tandem/scope.h"

namespace tandem::detail {

// For an operation that has opened a Scope, and must be able to leave it.
inline void require_own_scope(const char* operation) {
  if (this_thread.scope_depth == 1) return;
  throw std::logic_error(std::string("tandem: ") + operation +
                         " may block, and was called inside a Scope; end it first, or use "
                         "tandem::Unscoped");
}

// Outside a Scope. Runs `work` in a LongScope, whose allocations wait for memory, and whose plain
// pointers survive a pause. A fiber cannot have one, and the child of a fork has no collector to
// wait for, so there it is a plain Scope.
template <class Work>
void in_long_scope_if_possible(Work work) {
  if (!is_orphaned_by_fork() && arch::is_on_own_stack()) {
    const LongScope scope;
    work();
  } else {
    const Scope scope;
    work();
  }
}

}  // namespace tandem::detail
