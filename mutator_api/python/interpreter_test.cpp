#include "collector/testing/embedded_python.h"

#include <stdexcept>

namespace tandem::test::interpreter_test {

class Python : public PythonFixture {};
INSTANTIATE_TEST_SUITE_P(, Python, ::testing::Values(Mode::moving_stress, Mode::non_moving),
                         mode_name);

class PythonAtScale : public PythonFixture {};
INSTANTIATE_TEST_SUITE_P(, PythonAtScale, moving_plan(), mode_name);

TEST_P(Python, CyclesThroughEachKindOfContainerDie) {
  ASSERT_TRUE(run(R"(
def make():
    class Plain: pass
    class Slotted: __slots__ = ('stub',)
    class Derived(Stub): pass
    def generator(box): yield box
    items, table, members, plain, slotted, nested, box = [], {}, set(), Plain(), Slotted(), [], []
    items.append(front(0, items))
    table['stub'] = front(1, table)
    members.add(front(2, members))
    plain.stub, plain.me = front(3, plain), plain
    slotted.stub = front(4, slotted)
    nested.append(({'deep': (front(5, nested),)},))
    closure = lambda: stub
    stub = front(6, closure)
    box.append(front(7, generator(box)))
    Plain.stub = front(8, Plain)
    owner = []
    derived = front(9, owner, Derived)
    derived.other = front(10, derived)
    owner.append(derived)
    items.append(front(11, 'a string has no references' * len(items)))
    return items, table, members, plain, slotted, nested, closure, box, owner
held = make()
gc.collect()
collect()
assert behind(held[0][0]) == (0, held[0])
)"));
  EXPECT_EQ(deaths, 0);
  ASSERT_TRUE(run("del held; collect()"));
  EXPECT_EQ(deaths, 12);
  EXPECT_EQ(bridge->stats().peers, 0U);
}

// Each of these waits with a second reference to `items` on its stack. From 3.14 some borrow it.
TEST_P(Python, WhatASuspendedFrameBorrowsIsNotTakenForACount) {
  ASSERT_TRUE(run(R"(
class Pause:
    def __await__(self): yield
def generator(items): return [items, (yield)]
async def coroutine(items): return [items, await Pause()]
async def stream(items): yield [items, await Pause()]
def cycle(function):
    items = []
    frame = function(items)
    (frame.asend(None) if function is stream else frame).send(None)
    items.append(front(0, frame))
    return items
# Its variable is a holder that no round sees.
def hold(function, overwrites=False):
    items = cycle(function)
    if overwrites: behind(items[0])[1].gi_frame.f_locals['items'] = None
    collect()
    assert behind(items[0]), function
for function in (generator, coroutine, stream): hold(function)
collect()
)"));
  EXPECT_EQ(deaths, 3);
  // The count then belongs to the frame object, and the generator only borrows.
  EXPECT_TRUE(run("hold(generator, overwrites=True)"));
}

TEST_P(Python, FinalizersAndWeakCallbacksRunOnceOnWholeObjects) {
  ASSERT_TRUE(run(R"(
events = []
class Noisy:
    def __init__(self, name, has_own_cycle):
        self.name, self.stub = name, front(0, self)
        self.me = self if has_own_cycle else None
    def __del__(self):
        events.append((self.name, behind(self.stub)))
gc.disable()
watch = [weakref.ref(Noisy(name, name == 'ring'), lambda _: events.append('callback'))
         for name in ('plain', 'ring')]
collect()
assert events == [('plain', None), 'callback'], events
gc.enable()
gc.collect()
assert events[2:] == ['callback', ('ring', None)], events
)"));
}

TEST_P(Python, AFinalizerMayReviveItsObjectAndUseTheBridge) {
  ASSERT_TRUE(run(R"(
revived = []
class Phoenix:
    def __del__(self):
        self.stub = front(2, self)
        revived.append(self)
        collect()
bird = Phoenix()
bird.stub = front(1, bird)
del bird
collect()
collect()
assert behind(revived[0].stub) == (2, revived[0])
)"));
  EXPECT_EQ(deaths, 1);
}

TEST_P(Python, ADeadRingThatNothingObservesNeedsNoHelpFromPython) {
  ASSERT_TRUE(run(R"(
import sys
gc.disable()
witness = object()
before = sys.getrefcount(witness)
ring = [witness]
ring += [ring, front(0, ring)]
del ring
collect()
gc.enable()
assert sys.getrefcount(witness) == before
)"));
}

TEST_P(Python, WeaklyReferencedObjectsCanBeSpared) {
  reopen({.spare_weakly_referenced = true}, BridgeFixture::by_hand());
  ASSERT_TRUE(run(R"(
members = set()
members.add(front(1, members))
weak = weakref.ref(members)
del members
collect()
assert behind(next(iter(weak())))[0] == 1
del weak
collect()
)"));
  EXPECT_EQ(deaths, 1);
}

TEST_P(Python, AListMayBeChangedThroughItsStorage) {
  ASSERT_TRUE(run(R"(
kept, lost = [], []
kept.append(front(1, lost))
lost.append(front(2, kept))
root(front(0, kept))
del kept, lost
collect()
kept = behind(rooted(0))[1]
lost = behind(kept[0])[1]
)"));
  {
    const ForeignLock gil(*interpreter);
    std::swap(PySequence_Fast_ITEMS(global("kept"))[0], PySequence_Fast_ITEMS(global("lost"))[0]);
  }
  ASSERT_TRUE(run("del kept, lost; collect(); assert behind(behind(rooted(0))[1][0])[0] == 2"));
  EXPECT_EQ(deaths, 1);
}

TEST_P(Python, ThreadsMutateWhileRoundsRun) {
  reopen({}, {.period = std::chrono::milliseconds(1), .slice_steps = 256});
  ASSERT_TRUE(run(R"(
import random, sys, time
sys.setswitchinterval(1e-5)
def cycle(id):
    items = [id]
    items.append(front(id, items))
    return items[1]
for index in range(32): root(front(0, [cycle(index)]))
failures, made, stop = [], [32] * 4, False
def mutate(number):
    choose = random.Random(number).randrange
    hand = cycle(0)
    while not stop or made[number] < 100:
        time.sleep(0)
        shelf = behind(rooted(choose(8) * 4 + number))[1]
        shelf[0], hand = hand, shelf[0]
        del shelf
        found = behind(hand)
        if found is None or found[0] != found[1][0]: failures.append(found)
        if choose(4) == 0 and made[number] < 200:
            made[number] += 1
            hand = cycle(made[number])
threads = [threading.Thread(target=mutate, args=(number,)) for number in range(4)]
for thread in threads: thread.start()
for _ in range(5): collect()
stop = True
for thread in threads: thread.join()
sys.setswitchinterval(0.005)
collect()
assert not failures, failures
assert all(behind(behind(rooted(index))[1][0]) for index in range(32))
)"));
  EXPECT_GT(deaths, 4);
  EXPECT_EQ(bridge->stats().peers, 64U);
}

TEST_P(Python, MisuseIsNamed) {
  ASSERT_TRUE(run(R"(
class Derived(Stub): pass
for attempt in (Stub, Derived, lambda: object.__new__(Stub), lambda: object.__new__(Derived)):
    try: attempt()
    except TypeError: continue
    assert False, attempt
)"));
  const auto unwrap = [&] {
    const Scope scope;
    (void)interpreter->unwrap<Front>(Py_True);
  };
  EXPECT_TRUE(throws<std::logic_error>("needs the GIL", unwrap));
  const ForeignLock gil(*interpreter);
  EXPECT_TRUE(throws<std::invalid_argument>("given bool", unwrap));
  const Scope scope;
  EXPECT_TRUE(throws<std::invalid_argument>(
      "derive it", [&] { (void)interpreter->wrap(make<Node>(), &PyList_Type); }));
  EXPECT_EQ(interpreter->unwrap<Node>(interpreter->wrap<Node>(nullptr)), nullptr);
}

TEST_P(PythonAtScale, ExactlyTheUnheldOf100000CyclesDie) {
  ASSERT_TRUE(run(R"(
class Owner: pass
alive, held = weakref.WeakValueDictionary(), []
for id in range(100_000):
    owner = alive[id] = Owner()
    owner.stub = front(id, owner)
    if id % 100 == 0: held.append(owner)
    if id % 100 == 1: root(owner.stub)
del owner
stop = False
def shuffle():
    while not stop:
        held.append(held.pop(0))
        behind(rooted(behind(held[0].stub)[0] // 100))
thread = threading.Thread(target=shuffle)
import sys
sys.setswitchinterval(1e-4)
thread.start()
collect()
stop = True
thread.join()
sys.setswitchinterval(0.005)
assert sorted(alive) == [id for id in range(100_000) if id % 100 < 2]
assert all(behind(owner.stub) == (id, owner) for id, owner in alive.items())
)"));
  EXPECT_EQ(deaths, 98'000);
  EXPECT_EQ(bridge->stats().peers, 2'000U);
  EXPECT_GT(bridge->stats().slices, 200U);
}

}  // namespace tandem::test::interpreter_test
