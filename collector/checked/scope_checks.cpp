// The checks that tie Scopes, views and Locals to their thread and their time.

#include <string>
#include <vector>

#include "arch/linux/thread.h"
#include "collector/checked/ledger.h"
#include "collector/checked/object_checks.h"
#include "collector/checked/report.h"

namespace tandem::detail::checked {

// Remembered, so that the child of a fork() may end its parent's Scope.
int thread_id() noexcept {
  static constinit thread_local int id = 0;
  if (id == 0) id = arch::this_thread_id();
  return id;
}

void require_thread(int owner, const char* action) noexcept {
  if (owner == thread_id() || has_met_unchecked_code()) return;
  report_if_all_is_checked(std::string(action) + " here, but it belongs to " +
                           describe_thread(owner) +
                           "; it must not be handed over, or span a co_await");
}

void used_foreign_local() noexcept {
  report("a Local of another thread was used; hand pointers over in a Root");
}

void view_opened(const void* view, const void* array, const void* first,
                 std::size_t bytes) noexcept {
  if (Ledger* ledger = Ledger::current()) ledger->views().push_back({view, array, first, bytes});
}

void view_closed(const void* view) noexcept {
  Ledger* ledger = Ledger::current();
  if (ledger == nullptr) return;
  std::erase_if(ledger->views(), [view](const Ledger::View& open) { return open.id == view; });
}

void pointers_end(const char* event) noexcept {
  Ledger* ledger = Ledger::current();
  if (ledger == nullptr || this_thread.scope_depth != 1) return;
  if (!ledger->views().empty()) {
    const TypeInfo& type = header_of(ledger->views().back().array).peek().type();
    report_if_all_is_checked("a view of an Array<" + std::string(type.name) +
                             "> is still open at " + event + "; end the view first");
  }
  check_objects(*ledger);
  ledger->clear();
}

}  // namespace tandem::detail::checked
