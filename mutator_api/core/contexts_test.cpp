// Every kind of public call, made in each place where a Scope is missing or an object is not whole:
// outside a Scope on a pinned object, in a constructor, in a destructor, and during and after
// ~Heap. Each call must work, or throw an error that names the cause.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>

#include "collector/testing/heap_fixture.h"
#include "collector/testing/testator.h"

namespace tandem::test::contexts_test {

constexpr std::size_t kLarge = 5000;

struct Label {
  using trailing_type = char;
};

// One of each managed type. In the tests it is part of the object that is being built or destroyed.
struct Kit {
  Kit() {
    vector.push_back(node);
    hash_map[1] = node;
    concurrent_map.insert(1, node.get());
    weak_map.set(node.get(), node.get());
  }
  void visit(Visitor& visitor) const {
    visitor(node, spare, tagged, weak, soft, small, large, text, label);
    visitor(vector, hash_map, concurrent_map, weak_map);
  }

  Member<Node> node = make<Node>(7U);
  Member<Node> spare;
  TaggedMember<Node> tagged;
  WeakMember<Node> weak = node.get();
  SoftMember<Node> soft = node.get();
  Member<Words> small = make_array<std::size_t>(2);
  Member<Words> large = make_array<std::size_t>(kLarge);
  Member<String> text = make_string(std::string(kLarge, 'x'));
  Member<Label> label = make_with_trailing<Label>(3);
  Vector<Member<Node>> vector;
  HashMap<int, Member<Node>> hash_map;
  ConcurrentMap<int, Member<Node>> concurrent_map;
  WeakMap<Node, Node> weak_map;
};

using Versions = VersionedMap<Node, Node>;

// What a call works on. It is made inside a Scope, and pins the parts of a Kit.
struct Subject {
  Subject(Heap& its_heap, Kit& its_kit) : heap(its_heap), kit(&its_kit) {}

  Heap& heap;
  Pin<Kit> kit;
  Pin<Node> node{kit->node.get()};
  Pin<Words> small{kit->small.get()};
  Pin<Words> large{kit->large.get()};
  Pin<String> text{kit->text.get()};
  Pin<Label> label{kit->label.get()};
  Pin<Versions> versions{make_versioned_map<Node, Node>()->with(node.get(), node.get())};
  Root<Node> root = node.get();
  Weak<Node> weak = node.get();
  Root<Words> loose = make_array<std::size_t>(kLarge);  // no Pin holds it
};

// It returns whether the result was right.
struct Call {
  const char* name;
  bool (*make)(Subject&);
};

bool counts_up(Words& words) {
  words.set(1, 1);
  words.update(1, [](std::size_t& word) { ++word; });
  words.fetch_add(1, 1);
  std::size_t expected = words.exchange(1, 4) + 1;
  const bool is_swapped = words.compare_exchange(1, expected, 5);
  const auto view = words.write(1, 1);
  return is_swapped && ++view[0] == 6 && words.get(1) == 6;
}

template <class Map>
bool walks_one_pair(const Map& map) {
  std::size_t sum = 0;
  map.for_each([&](Node* key, Node* value) { sum += key->value + value->value; });
  return sum == 14;
}

const auto kCallsThatWorkAnywhere = std::to_array<Call>({
    {"a plain field", [](Subject& s) { return s.node->value == 7; }},
    {"a small Array", [](Subject& s) { return counts_up(*s.small) && s.small.data()[1] == 6; }},
    {"a large Array", [](Subject& s) { return counts_up(*s.large) && s.large.data()[1] == 6; }},
    {"a long String", [](Subject& s) { return *s.text == std::string(kLarge, 'x'); }},
    {"trailing", [](Subject& s) { return trailing(s.label.get()).size() == 3; }},
    {"a null Member", [](Subject& s) { return !(s.kit->spare = nullptr) && !!s.kit->node; }},
    {"copying a Root", [](Subject& s) { return !!Root<Node>(s.root); }},
    {"External", [](Subject& s) { return External(9).bytes() == s.heap.stats().external_bytes; }},
    {"prometheus_text", [](Subject& s) { return !s.heap.prometheus_text().empty(); }},
});

const auto kCallsThatNeedAScope = std::to_array<Call>({
    {"make", [](Subject&) { return make<Node>(1U)->value == 1; }},
    {"make_on", [](Subject&) { return make_on<std::string>(Executor(), "a")->size() == 1; }},
    {"make_array", [](Subject&) { return make_array<char>(kLarge)->size() == kLarge; }},
    {"make_string", [](Subject&) { return *make_string("a") == "a"; }},
    {"make_with_trailing",
     [](Subject&) { return !trailing(make_with_trailing<Label>(1)).empty(); }},
    {"a Member", [](Subject& s) { return (s.kit->spare = s.node.get())->value == 7; }},
    {"a TaggedMember", [](Subject& s) { return (s.kit->tagged = s.node.get()).get() == s.node; }},
    {"a new Root", [](Subject& s) { return Root(s.kit.get())->node->value == 7; }},
    {"reading a Root", [](Subject& s) { return s.root->value == 7; }},
    {"a new Local", [](Subject& s) { return Local(s.node.get())->value == 7; }},
    {"setting a Local", [](Subject& s) { return (Local<Node>() = s.node.get())->value == 7; }},
    {"a new Pin", [](Subject& s) { return Pin(s.large.get()).data() == s.large.data(); }},
    {"a new Weak", [](Subject& s) { return Weak(s.node.get()).lock() == s.node; }},
    {"Weak::lock", [](Subject& s) { return s.weak.lock() == s.node; }},
    {"WeakMember::=", [](Subject& s) { return (s.kit->weak = s.node.get()).lock() == s.node; }},
    {"SoftMember::=", [](Subject& s) { return (s.kit->soft = s.node.get()).lock() == s.node; }},
    {"WeakMember::lock", [](Subject& s) { return s.kit->weak.lock() == s.node; }},
    {"SoftMember::lock", [](Subject& s) { return s.kit->soft.lock() == s.node; }},
    {"identity_hash", [](Subject& s) { return identity_hash(s.kit.get()) != 0; }},
    {"Vector::[]", [](Subject& s) { return s.kit->vector[0]->value == 7; }},
    {"Vector::begin", [](Subject& s) { return (*s.kit->vector.begin())->value == 7; }},
    {"Vector::emplace_back", [](Subject& s) { return !s.kit->vector.emplace_back(); }},
    {"HashMap::at", [](Subject& s) { return s.kit->hash_map.at(1)->value == 7; }},
    {"HashMap::begin", [](Subject& s) { return s.kit->hash_map.begin()->second->value == 7; }},
    {"HashMap::erase", [](Subject& s) { return s.kit->hash_map.erase(2) == 0; }},
    {"ConcurrentMap::get", [](Subject& s) { return s.kit->concurrent_map.get(1) == s.node.get(); }},
    {"ConcurrentMap::size", [](Subject& s) { return s.kit->concurrent_map.size() == 1; }},
    {"ConcurrentMap::begin", [](Subject& s) { return s.kit->concurrent_map.begin()->first == 1; }},
    {"ConcurrentMap::erase", [](Subject& s) { return !s.kit->concurrent_map.erase(2); }},
    {"WeakMap::set",
     [](Subject& s) {
       s.kit->weak_map.set(s.node.get(), s.node.get());
       return walks_one_pair(s.kit->weak_map);
     }},
    {"WeakMap::get", [](Subject& s) { return s.kit->weak_map.get(s.node.get()) == s.node; }},
    {"WeakMap::for_each", [](Subject& s) { return walks_one_pair(s.kit->weak_map); }},
    {"WeakMap::erase", [](Subject& s) { return !s.kit->weak_map.erase(nullptr); }},
    {"WeakMap::purge",
     [](Subject& s) {
       s.kit->weak_map.purge();
       return s.kit->weak_map.size() == 1;
     }},
    {"VersionedMap::get", [](Subject& s) { return s.versions->get(s.node.get()) == s.node; }},
    {"VersionedMap::with", [](Subject& s) { return !s.versions->without(s.node.get())->get({}); }},
    {"VersionedMap::for_each", [](Subject& s) { return walks_one_pair(*s.versions); }},
    {"VersionedMap::stats", [](Subject& s) { return s.versions->stats().entries != 0; }},
    {"reachable",
     [](Subject& s) { return (*reachable(s.node.get()).begin()).as<Node>() == s.node; }},
});

// These wait for a cycle. Once ~Heap has begun, they return at once.
const auto kCallsThatCollect = std::to_array<Call>({
    {"collect",
     [](Subject& s) {
       s.heap.collect();
       return s.node->value == 7;
     }},
    {"compact",
     [](Subject& s) {
       s.heap.compact();
       return s.node->value == 7;
     }},
});

// These are errands for the collector's thread. Once ~Heap has begun, they throw.
const auto kErrands = std::to_array<Call>({
    {"snapshot", [](Subject& s) { return Root(snapshot(s.loose)) != nullptr; }},
    {"census", [](Subject& s) { return !s.heap.census().empty(); }},
    {"path_to", [](Subject& s) { return !s.heap.path_to(s.weak).empty(); }},
    {"path_to_any", [](Subject& s) { return !s.heap.path_to_any("tandem::test::Node").empty(); }},
});

const auto kCallsThatBlock = std::to_array<Call>({
    {"add_executor",
     [](Subject& s) {
       return s.heap.add_executor([](const std::function<void()>& task) { task(); }) != Executor();
     }},
    {"freeze and thaw",
     [](Subject& s) {
       std::stringstream file;
       freeze(file, s.loose);
       const Root<Words> copy = thaw<Words>(file);
       return in_scope([&] { return copy->size() == kLarge; });
     }},
});

void expect_to_work(std::span<const Call> calls, Subject& subject) {
  for (const Call& call : calls) {
    EXPECT_NO_THROW(EXPECT_TRUE(call.make(subject)) << call.name) << call.name;
  }
}

void expect_refusal(std::span<const Call> calls, Subject& subject, const char* cause) {
  for (const Call& call : calls) {
    EXPECT_TRUE(throws<std::logic_error>(cause, [&] { call.make(subject); })) << call.name;
  }
}

enum class HeapIs : std::uint8_t { running, ending };

void make_calls_inside_a_scope(Subject& subject) {
  expect_to_work(kCallsThatWorkAnywhere, subject);
  expect_to_work(kCallsThatNeedAScope, subject);
  expect_refusal(kCallsThatCollect, subject, "inside a Scope");
  expect_refusal(kErrands, subject, "inside a Scope");
  expect_refusal(kCallsThatBlock, subject, "inside a Scope");
}

void make_calls_outside_a_scope(Subject& subject, HeapIs state) {
  expect_to_work(kCallsThatCollect, subject);
  if (state == HeapIs::running) {
    expect_to_work(kErrands, subject);
  } else {
    expect_refusal(kErrands, subject, "the Heap is ending");
  }
  expect_to_work(kCallsThatBlock, subject);
  expect_to_work(kCallsThatWorkAnywhere, subject);
  expect_refusal(kCallsThatNeedAScope, subject, "needs a Scope");
}

// In the thread's only Scope: every call, before, while and after that Scope is left.
void make_every_call(Heap& heap, Kit& kit, HeapIs state) {
  Subject subject(heap, kit);
  make_calls_inside_a_scope(subject);
  {
    const Unscoped unscoped;
    make_calls_outside_a_scope(subject, state);
  }
  make_calls_inside_a_scope(subject);
}

struct CallsWhileBuilt : Kit {
  explicit CallsWhileBuilt(Heap& heap) {
    Subject subject(heap, *this);
    make_calls_inside_a_scope(subject);
    safepoint();
    make_calls_inside_a_scope(subject);
  }
};

struct CallsWhileDying : Kit {
  CallsWhileDying(Heap& its_heap, HeapIs its_state, std::atomic<int>& its_deaths)
      : heap(its_heap), state(its_state), deaths(its_deaths) {}
  CallsWhileDying(const CallsWhileDying&) = delete;
  CallsWhileDying& operator=(const CallsWhileDying&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the calls' exceptions are caught one by one
  ~CallsWhileDying() {
    make_every_call(heap, *this, state);
    ++deaths;
  }

  Heap& heap;
  HeapIs state;
  std::atomic<int>& deaths;
};

using Contexts = ModeFixture;
INSTANTIATE_TEST_SUITE_P(, Contexts, every_mode(), mode_name);

TEST_P(Contexts, OnAPinnedObject) {
  Heap heap(options());
  const Scope scope;
  make_every_call(heap, *make<Kit>(), HeapIs::running);
}

TEST_P(Contexts, InAConstructor) {
  Heap heap(options());
  const Scope scope;
  EXPECT_EQ(make<CallsWhileBuilt>(heap)->node->value, 7U);
}

TEST_P(Contexts, InADestructor) {
  Heap heap(options());
  make_rooted<CallsWhileDying>(heap, HeapIs::running, deaths);
  heap.collect();
  heap.drain_finalizers();
  EXPECT_EQ(deaths, 1);
}

TEST_P(Contexts, InADestructorDuringTheEndOfTheHeap) {
  Root<CallsWhileDying> kept;
  {
    Heap heap(options());
    kept = make_rooted<CallsWhileDying>(heap, HeapIs::ending, deaths);
  }
  EXPECT_EQ(deaths, 1);
}

TEST_P(Contexts, AWeakReferenceIsNullInADestructorDuringTheEndOfTheHeap) {
  Root<Testator> kept;
  Weak<Testator> weak;
  {
    const Heap heap(options());
    const Scope scope;
    kept = make<Testator>([&](Testator&) { deaths += weak.expired() && !weak.lock() ? 1 : 0; });
    weak = kept.get();
  }
  EXPECT_EQ(deaths, 1);
}

TEST_P(Contexts, AfterTheEndOfTheHeap) {
  std::optional<Heap> heap(std::in_place, options());
  Subject subject = in_scope([&] { return Subject(*heap, *make<Kit>()); });
  Reachable traversal = in_scope([&] { return reachable(subject.kit.get()); });
  const auto expect_nothing_left = [&] {
    EXPECT_TRUE(!subject.root && !subject.kit && subject.text.get() == nullptr);
    EXPECT_TRUE(subject.large.size() == 0 && subject.large.data() == nullptr);
  };
  heap.reset();
  expect_nothing_left();

  heap.emplace(options());
  const Scope scope;
  expect_nothing_left();
  EXPECT_EQ(subject.weak.lock(), nullptr);
  EXPECT_TRUE(throws<std::logic_error>("outlived its Heap", [&] { *traversal.begin(); }));
  EXPECT_TRUE(throws<std::logic_error>("outlived its Heap", [&] { ++traversal.begin(); }));
}

TEST_P(Contexts, APinKeepsTheBytesOfALongStringInPlace) {
  Heap heap(options());
  const std::string text(kLarge, 'x');
  Pin<const String> pin;
  pin = in_scope([&] { return Pin<const String>(make_string(text)); });
  const std::string_view view = pin->view();
  heap.compact();
  EXPECT_EQ(detail::address_of(pin->data()), detail::address_of(view.data()));
  EXPECT_EQ(view, text);
}

}  // namespace tandem::test::contexts_test
