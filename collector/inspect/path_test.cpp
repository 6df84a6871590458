// What a path calls its Root and its fields, and what path_to_any() makes of a wrong name.

#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "collector/mutators/origin_table.h"
#include "collector/testing/heap_fixture.h"

namespace tandem::test::path_test {

struct Leaked {};
struct Leaker {};  // it can be made, and never is

struct Pocket {
  void visit(Visitor& visitor) const { visitor(coin); }
  long weight = 0;
  Member<Leaked> coin;
};

struct Coat {
  void visit(Visitor& visitor) const {
    visitor(next, pockets, unlisted, vector, deque, rows, by_number, by_object, ordered, by_text,
            concurrent, set, soft, weak_map, array);
  }
  Member<Coat> next;
  std::array<Pocket, 3> pockets;
  Member<Leaked> unlisted;
  Vector<Member<Leaked>> vector;
  Deque<Pocket> deque;
  Vector<Vector<Member<Leaked>>> rows;
  HashMap<int, Pocket> by_number;
  HashMap<Member<Leaked>, int> by_object;
  OrderedMap<std::uint8_t, HashMap<long, Member<Leaked>>> ordered;
  HashMap<std::string, Member<Leaked>> by_text;
  ConcurrentMap<std::uint64_t, Member<Leaked>> concurrent;
  HashSet<Member<Leaked>> set;
  SoftMember<Leaked> soft;
  WeakMap<Coat, Leaked> weak_map;
  Member<Array<Pocket>> array;
};

struct Unnamed {
  void visit(Visitor& visitor) const { visitor(vector); }
  long id = 0;
  Vector<Member<Leaked>> vector;
};

}  // namespace tandem::test::path_test

template <>
struct tandem::freezable<tandem::test::path_test::Pocket> {
  static constexpr auto kFields = std::tuple{field("coin", &test::path_test::Pocket::coin)};
};

template <>
struct tandem::freezable<tandem::test::path_test::Coat> {
  using Coat = test::path_test::Coat;
  static constexpr auto kFields = std::tuple{field("next", &Coat::next),
                                             field("pockets", &Coat::pockets),
                                             field("vector", &Coat::vector),
                                             field("deque", &Coat::deque),
                                             field("rows", &Coat::rows),
                                             field("by_number", &Coat::by_number),
                                             field("by_object", &Coat::by_object),
                                             field("ordered", &Coat::ordered),
                                             field("by_text", &Coat::by_text),
                                             field("concurrent", &Coat::concurrent),
                                             field("set", &Coat::set),
                                             field("soft", &Coat::soft),
                                             field("weak_map", &Coat::weak_map),
                                             field("array", &Coat::array)};
};

namespace tandem::test::path_test {

const std::string kSpace = "tandem::test::path_test::";

constinit Root<Leaked> static_root;
constexpr int kLineOfStaticRoot = __LINE__ - 1;

std::string at_line(int line) { return __FILE__ ":" + std::to_string(line); }

class Paths : public HeapFixture {
 protected:
  Path path() { return heap.path_to_any(kSpace + "Leaked"); }

  // The fields of the path to an object that `hide` has put somewhere in a Coat.
  std::string fields_after(const std::function<void(Coat&, Leaked*)>& hide) {
    const Root<Coat> coat = make_rooted<Coat>();
    in_scope([&] { hide(*coat, make<Leaked>()); });
    heap.compact();
    std::string fields;
    for (const PathStep& step : path()) fields += step.field.empty() ? "" : step.field + ";";
    return fields;
  }
};
INSTANTIATE_TEST_SUITE_P(On, Paths, every_plan(), mode_name);

TEST_P(Paths, BeginWithWhereTheRootOrPinWasMade) {
  const auto origin = [&] {
    const Unscoped unscoped;
    return path().at(0).origin;
  };
  const Scope scope;
  Root<Leaked> made = make<Leaked>();
  EXPECT_EQ(origin(), at_line(__LINE__ - 1));
  std::vector<Root<Leaked>> moved;
  moved.push_back(std::move(made));
  EXPECT_EQ(origin(), at_line(__LINE__ - 4));
  Root<const Leaked> copy = moved.back();
  moved.clear();
  EXPECT_EQ(origin(), at_line(__LINE__ - 2));
  Root<const Leaked> assigned;
  assigned = std::move(copy);
  EXPECT_EQ(origin(), at_line(__LINE__ - 2));
  Pin<const Leaked> pin(assigned.exchange(nullptr));
  EXPECT_EQ(origin(), at_line(__LINE__ - 1));
  pin.reset();
  static_root = make<Leaked>();
  EXPECT_EQ(origin(), at_line(kLineOfStaticRoot));
  static_root.reset();
  {
    const Root<Leaked> last_user_of_the_handle = make<Leaked>();
  }
  const Local<Leaked> local = make<Leaked>();
  EXPECT_EQ(origin(), "");
}

TEST_P(Paths, BeginWithTheNameOfARootThatHasOne) {
  Root<Leaked> root;
  root.set_name("early");
  EXPECT_FALSE(root);
  root = make_rooted<Leaked>();
  EXPECT_EQ(path().at(0).origin, "early");
  root.set_name("late");
  Root<Leaked> heir;
  heir = std::move(root);
  EXPECT_EQ(explain(path()), "tandem::Root (late)\n  -> " + kSpace + "Leaked\n");
}

TEST_P(Paths, DoNotReadAnOriginThatIsInNoLoadedLibrary) {
  const auto* unmapped = detail::pointer_at<const char>(64);
  for (const detail::Origin origin : {detail::Origin{unmapped}, detail::Origin::named(unmapped)}) {
    const Root<Leaked> root(make_rooted<Leaked>(), origin);
    EXPECT_EQ(path().at(0).origin, "");
  }
}

TEST_P(Paths, NameFieldsOrGiveTheirOffsets) {
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) { coat.pockets[2].coin = it; }),
            ".pockets[2].coin;");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) { coat.unlisted = it; }), "+56;");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) { coat.soft = it; }), ".soft;");
  for (const std::size_t length : {5U, 5000U}) {
    EXPECT_EQ(fields_after([&](Coat& coat, Leaked* it) {
                coat.array = make_array<Pocket>(length);
                const auto pockets = coat.array->write();
                pockets[length - 1].coin = it;
              }),
              ".array;[" + std::to_string(length - 1) + "].coin;");
  }

  Root<Coat> coats;
  coats.set_name("coats");
  in_scope([&] {
    coats = make<Coat>();
    coats->pockets[0].coin = make<Leaked>();
    for (int more = 0; more < 9; ++more) coats = make<Coat>(coats.get());
  });
  EXPECT_EQ(explain(path()), "tandem::Root (coats)\n  -> " + kSpace +
                                 "Coat x 10 (linked by .next) .pockets[0].coin\n  -> " + kSpace +
                                 "Leaked\n");
}

TEST_P(Paths, GiveTheIndexInASequence) {
  for (const std::size_t index : {0U, 3U, 511U, 512U, 2500U}) {
    const std::string at = "[" + std::to_string(index) + "]";
    EXPECT_EQ(fields_after([&](Coat& coat, Leaked* it) {
                coat.vector.resize(index + 2);
                coat.vector[index] = it;
              }),
              ".vector" + at + ";");
    EXPECT_EQ(fields_after([&](Coat& coat, Leaked* it) {
                coat.deque.resize(2);
                coat.deque.front().coin = it;
                for (std::size_t more = 0; more < index; ++more) coat.deque.emplace_front();
              }),
              ".deque" + at + ".coin;");
  }
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) {
              coat.rows.resize(300);
              coat.rows[299].resize(2);
              coat.rows[299][1] = it;
            }),
            ".rows[299][1];");

  const Root<Unnamed> unnamed = make_rooted<Unnamed>();
  in_scope([&] { unnamed->vector = {nullptr, make<Leaked>()}; });
  EXPECT_EQ(path().at(1).field, "+8[1]");
}

TEST_P(Paths, GiveTheKeyOrTheSideOfAnEntry) {
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) {
              for (int key = -2000; key < 0; ++key) coat.by_number[key];
              coat.by_number[-77].coin = it;
            }),
            ".by_number[-77].coin;");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) {
              for (std::uint8_t key = 150; key < 250; ++key) coat.ordered[key];
              coat.ordered[201][5] = it;
            }),
            ".ordered[201][5];");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) {
              for (std::uint64_t key = 0; key < 200; ++key) coat.concurrent.insert(key, nullptr);
              coat.concurrent.insert(UINT64_MAX, it);
            }),
            ".concurrent[18446744073709551615];");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) { coat.by_object[it]; }), ".by_object[key];");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) { coat.by_text["a"] = it; }),
            ".by_text[value];");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) { coat.set.insert(it); }), ".set[entry];");
  EXPECT_EQ(fields_after([](Coat& coat, Leaked* it) { coat.weak_map.set(&coat, it); }),
            ".weak_map[entry];");
}

TEST_P(Paths, AMisspeltTypeIsRefusedWithTheNearNames) {
  for (const std::string& wrong :
       {kSpace + "Leakd", std::string("Leaked"), std::string("laeked")}) {
    EXPECT_TRUE(throws<std::invalid_argument>("did you mean \"" + kSpace + "Leaked\"",
                                              [&] { return heap.path_to_any(wrong); }));
  }
  EXPECT_TRUE(throws<std::invalid_argument>("\"tandem::Array<" + kSpace + "Pocket>\"",
                                            [&] { return heap.path_to_any("Array<Pocket>"); }));
}

TEST_P(Paths, ATypeWithNoLiveObjectHasAnEmptyPath) {
  const Root<Leaked> nearly_the_same = make_rooted<Leaked>();
  if (!nearly_the_same) make_rooted<Leaker>();
  EXPECT_TRUE(heap.path_to_any(kSpace + "Leaker").empty());
  EXPECT_TRUE(heap.path_to_any("soft reference").empty());
  EXPECT_TRUE(heap.path_to_any("plugin::ThatIsNotLoadedYet").empty());
  EXPECT_TRUE(heap.path_to_any(std::string(kMiB / 16, 'x')).empty());
}

TEST(OriginTable, NumbersEachOriginOnceAndThenHasNoRoom) {
  const auto table = std::make_unique<detail::OriginTable>();
  constexpr auto kUnknown = detail::OriginTable::Number::unknown;
  EXPECT_EQ(table->number_of({}), kUnknown);
  std::size_t numbered = 0;
  for (std::uintptr_t address = 24; address < 24 * 10'000; address += 24) {
    const detail::Origin origin{detail::pointer_at<const void>(address)};
    const auto number = table->number_of(origin);
    ASSERT_EQ(table->number_of(origin), number);
    ASSERT_EQ((*table)[number].word, number == kUnknown ? nullptr : origin.word);
    numbered += number == kUnknown ? 0 : 1;
  }
  EXPECT_GT(numbered, 8000U);
  EXPECT_LT(numbered, 9000U);
}

}  // namespace tandem::test::path_test
