// Parking: how the objects that a thread has listed on its stack become known to the collector,
// when it leaves a Scope that they outlast.

#include <cstdint>
#include <new>
#include <utility>

#include "collector/mutators/handle_pool.h"
#include "collector/support/invariant.h"
#include "tandem/abi/construction.h"
#include "tandem/abi/handles.h"
#include "tandem/abi/scopes.h"

namespace tandem::detail {
namespace {

// The flags in Unbuilt::innermost.
constexpr std::uintptr_t kIsNested = 1;
constexpr std::uintptr_t kIsParked = 2;

constinit Slot handle_of_lost_locals;  // it stays null

class LocalIsLost : public std::bad_alloc {
 public:
  [[nodiscard]] const char* what() const noexcept override {
    return "tandem: this Local lost its object when its Scope ended, because the kernel refused "
           "the memory for a handle; raise ulimit -v or ulimit -d, or keep the object in a Root";
  }
};

}  // namespace

void LocalLink::park_all() {
  while (LocalLink* local = this_thread.locals) {
    local->handle_ = new_essential_handle(HandleKind::root);
    local->handle_->store(local->pointer_);
    this_thread.locals = local->older_;
  }
}

void LocalLink::park_all_or_lose() noexcept {
  for (bool has_handles = true; has_handles;) {
    try {
      park_all();
      return;
    } catch (const std::bad_alloc&) {
      has_handles = take_spare_handles(HandleKind::root);
    }
  }
  while (LocalLink* local = this_thread.locals) {
    local->handle_ = &handle_of_lost_locals;
    this_thread.locals = std::exchange(local->older_, local);
  }
}

void* LocalLink::get_lost() const {
  if (pointer_ != nullptr) throw LocalIsLost();
  return nullptr;
}

void LocalLink::start_over(void* pointer) noexcept {
  pointer_ = pointer;
  handle_ = nullptr;
  older_ = std::exchange(this_thread.locals, this);
}

void LocalLink::retire() noexcept {
  if (is_lost()) return;
  if (handle_ != nullptr) {
    delete_handle(handle_);
    return;
  }
  // It ends before a newer one, as a Local in a std::optional or a returned one may.
  LocalLink** link = &this_thread.locals;
  while (*link != nullptr && *link != this) link = &(*link)->older_;
  if (*link == nullptr) fail("a Local ended on another thread than its own; use a Root for that");
  *link = older_;
}

void begin_nested_construction(void* object, Unbuilt& enclosing) noexcept {
  enclosing = std::exchange(this_thread.unbuilt, {address_of(object) | kIsNested, &enclosing});
}

void park_unbuilt_objects() {
  for (Unbuilt* entry = &this_thread.unbuilt; entry != nullptr; entry = entry->enclosing) {
    if (entry->innermost == 0) return;
    if ((entry->innermost & kIsParked) != 0) continue;
    void* object = pointer_at<void>(entry->innermost & ~kIsNested);
    Slot* pin = new_handle_from({}, HandleKind::pin);
    header_of(object).set(Header::kUnbuilt);
    pin->store(object);
    entry->innermost = address_of(pin) | kIsParked | (entry->innermost & kIsNested);
  }
}

// The flag goes first: a collector that no longer finds the pin must visit the object as any other.
void end_unusual_construction() noexcept {
  const std::uintptr_t word = this_thread.unbuilt.innermost;
  this_thread.unbuilt = (word & kIsNested) != 0 ? *this_thread.unbuilt.enclosing : Unbuilt{};
  if ((word & kIsParked) == 0) return;
  auto* pin = pointer_at<Slot>(word & ~(kIsNested | kIsParked));
  // The thread is outside its Scope only if the Heap has gone, and the constructor has thrown.
  if (this_thread.scope_depth != 0) header_of(pin->load()).declare_built();
  unpin(pin);
}

}  // namespace tandem::detail
