// Roots on stacks that no thread owns. NixOS/nix 4919

#include <sanitizer/tsan_interface.h>
#include <ucontext.h>

#include <coroutine>
#include <deque>
#include <exception>

#include "stress/scenarios/scenario.h"

namespace tandem::scenarios {
namespace {

TANDEM_SCENARIO_SUITE(Coroutines);

constexpr std::size_t kResumptions = 4;

// What one task keeps on its stack, or in its frame.
class Luggage {
 public:
  // Not inlined: a fiber's caller may keep the address of the last thread's variables.
  [[gnu::noinline]] void check_and_grow(std::uint64_t seed) {
    const Scope scope;
    if (length_ == 0) words_ = make_pattern(seed, 8 * kKiB);
    EXPECT_TRUE(is_pattern(words_.get(), seed));
    EXPECT_TRUE(is_chain(chain_.get(), seed - length_, length_));
    chain_ = make<Link>(chain_.get(), seed - ++length_);
  }

 private:
  Root<Link> chain_;
  Root<Words> words_;
  std::size_t length_ = 0;
};

class CoroutineTask {
 public:
  CoroutineTask(std::uint64_t seed, std::size_t& steps) : handle_(run(seed, steps).handle) {}
  CoroutineTask(const CoroutineTask&) = delete;
  ~CoroutineTask() { handle_.destroy(); }

  void resume() { handle_.resume(); }

 private:
  struct Frame {
    struct promise_type {  // NOLINT(readability-identifier-naming): the language's name
      Frame get_return_object() {
        return {std::coroutine_handle<promise_type>::from_promise(*this)};
      }
      std::suspend_always initial_suspend() noexcept { return {}; }
      std::suspend_always final_suspend() noexcept { return {}; }
      void return_void() {}
      void unhandled_exception() { std::terminate(); }
    };
    std::coroutine_handle<> handle;
  };

  // It never ends: its Roots go when the suspended frame is destroyed.
  static Frame run(std::uint64_t seed, std::size_t& steps) {
    Root<Link> own;
    for (Luggage luggage;; ++steps) {
      {
        // A coroutine needs no function of its own for a Scope.
        const Scope scope;
        if (!own) own = make_chain(seed, 5);
        EXPECT_TRUE(is_chain(own.get(), seed, 5));
        luggage.check_and_grow(seed);
      }
      co_await std::suspend_always();
    }
  }

  std::coroutine_handle<> handle_;
};

class FiberTask {
 public:
  FiberTask(std::uint64_t seed, std::size_t& steps) : seed_(seed), steps_(steps) {
    getcontext(&own_);
    own_.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_.size()};
    makecontext(&own_, [] { resumed->run(); }, 0);
  }

  void resume() {
    resumed = this;
    switch_context(caller_, own_);
  }

 private:
  void run() {
    {
      Luggage luggage;
      for (std::size_t step = 1; step < kResumptions; ++step, ++steps_) {
        luggage.check_and_grow(seed_);
        switch_context(own_, caller_);
      }
      luggage.check_and_grow(seed_);
    }
    switch_context(own_, caller_);
  }

  void switch_context(ucontext_t& from, const ucontext_t& to) {
#ifdef __SANITIZE_THREAD__
    __tsan_switch_to_fiber(std::exchange(other_fiber_, __tsan_get_current_fiber()), 0);
#endif
    swapcontext(&from, &to);
  }

  static inline FiberTask* resumed = nullptr;
  std::uint64_t seed_;
  std::size_t& steps_;
  std::vector<std::byte> stack_ = std::vector<std::byte>(64 * kKiB);
  ucontext_t own_{};
  ucontext_t caller_{};
#ifdef __SANITIZE_THREAD__
  void* other_fiber_ = __tsan_create_fiber(0);
#endif
};

template <class Task>
void resume_on_many_threads(Heap& heap) {
  const std::size_t count = scaled(50, 5000);
  std::size_t steps = 0;
  {
    std::deque<Task> tasks;
    for (std::size_t seed = 0; seed < count; ++seed) tasks.emplace_back(1000 * seed, steps);
    // The threads stay, so that no two have their variables at one address.
    std::atomic<std::size_t> resumptions = 0;
    std::vector<std::jthread> threads(kResumptions);
    for (std::size_t round = 0; round < kResumptions; ++round) {
      threads[round] = std::jthread([&](const std::stop_token& stop) {
        for (Task& task : tasks) task.resume();
        ++resumptions;
        EXPECT_TRUE(eventually([&] { return stop.stop_requested(); }));
      });
      ASSERT_TRUE(eventually([&] { return resumptions > round; }));
      heap.compact();
      if (round == 0) {
        EXPECT_GE(heap.stats().live_bytes, count * 8 * kKiB);
      }
    }
  }
  EXPECT_EQ(steps, count * (kResumptions - 1));
  heap.collect();
  EXPECT_EQ(heap.stats().live_bytes, 0U);
}

TEST_P(Coroutines, FramesKeepTheirObjectsFromThreadToThread) {
  Heap heap(options(256 * kMiB));
  resume_on_many_threads<CoroutineTask>(heap);
  EXPECT_EQ(heap.stats().objects_moved > 0, moves());
}

TEST_P(Coroutines, FibersKeepTheirObjectsFromThreadToThread) {
  Heap heap(options(256 * kMiB));
  resume_on_many_threads<FiberTask>(heap);
  EXPECT_EQ(heap.stats().objects_moved > 0, moves());
}

}  // namespace
}  // namespace tandem::scenarios
