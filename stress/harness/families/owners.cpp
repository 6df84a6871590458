// Chains of objects whose destructors are spread over executors. Each must run on its own executor,
// after that of its owner and before that of what it owns, while the links between them move.

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <thread>
#include <utility>

#include "collector/testing/event_loop.h"
#include "stress/harness/family.h"

namespace tandem::stress {
namespace {

// Relaxed, all of it: the order of the destructors must come from the library.
struct Register {
  std::atomic<std::size_t> living{0};
  std::atomic<bool> are_loops_running{true};
};

struct Owner;

// It has no destructor, and the order must hold through it.
struct Deed {
  void visit(Visitor& visitor) const { visitor(owned); }
  Member<Owner> owned;
};

struct Owner {
  // `home` is no thread's for the finalizer thread.
  Owner(std::shared_ptr<Register> its_register, std::thread::id its_home, Owner* owned)
      : census(std::move(its_register)), home(its_home), deed(make<Deed>(owned)) {
    census->living.fetch_add(1, std::memory_order_relaxed);
    if (owned != nullptr) owned->has_owner = true;
  }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  ~Owner() {
    expect(!is_destroyed.exchange(true, std::memory_order_relaxed), "a destructor ran twice");
    expect(!has_owner, "an object was destroyed before its owner");
    if (Owner* owned = deed->owned.get()) {
      expect(std::exchange(owned->has_owner, false), "an owner has lost what it owns");
    }
    expect(home == std::thread::id() || home == std::this_thread::get_id() ||
               !census->are_loops_running.load(std::memory_order_relaxed),
           "a destructor ran outside its executor");
    census->living.fetch_sub(1, std::memory_order_relaxed);
  }

  void visit(Visitor& visitor) const { visitor(deed); }

  const std::shared_ptr<Register> census;
  const std::thread::id home;
  const Member<Deed> deed;
  bool has_owner = false;
  std::atomic<bool> is_destroyed{false};
};

class Owners final : public Family {
 public:
  explicit Owners(World& world) {
    const Unscoped unscoped;
    for (std::size_t at = 0; at < loops_.size(); ++at) {
      homes_[at] = {world.heap.add_executor(loops_[at].post()), loops_[at].thread()};
    }
  }
  Owners(const Owners&) = delete;
  Owners& operator=(const Owners&) = delete;
  // The end of the Heap, which follows, runs what is left elsewhere.
  ~Owners() override { census_->are_loops_running.store(false, std::memory_order_relaxed); }

 private:
  // The executors have no more of a core than any Worker has.
  static constexpr std::size_t kMostLiving = 4000;

  struct Home {
    Executor executor;
    std::thread::id thread;
  };

  bool step(Worker& worker) override {
    if (census_->living.load(std::memory_order_relaxed) >= kMostLiving) return false;
    Owner* head = nullptr;
    for (std::size_t links = worker.random.magnitude(4); links != 0; --links) {
      const Home& home = worker.random.among(homes_);
      head = make_on<Owner>(home.executor, census_, home.thread, head);
      // The tail of a chain may outlive its head by some cycles.
      if (worker.random.one_in(4)) check(worker.random.among(kept_).exchange(head));
    }
    return true;
  }

  static void check(const Owner* owner) {
    for (; owner != nullptr; owner = owner->deed->owned.get()) {
      expect(!owner->is_destroyed.load(std::memory_order_relaxed),
             "an object is reachable, and its destructor has run");
    }
  }

  void audit(Audit& /*audit*/) override {
    for (const Root<Owner>& owner : kept_) check(owner.get());
  }

  const std::shared_ptr<Register> census_ = std::make_shared<Register>();
  std::array<test::EventLoop, 2> loops_;
  std::array<Home, 3> homes_;  // the last is the finalizer thread
  std::array<Root<Owner>, 32> kept_;
};

const bool kHasOwners = add_family<Owners>("owners", 4);

}  // namespace
}  // namespace tandem::stress
