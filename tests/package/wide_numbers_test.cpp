// CMake gives a program GNU extensions unless it declines them, and __int128 is then a number.
// Format 1 holds such numbers. Format 2 cannot, and must say so before it writes a file.

#include <sstream>

#include "collector/testing/heap_fixture.h"
#include "mutator_api/freeze/testing/shop.h"

namespace tandem::test {
namespace {

template <class T>
struct Total {
  T value{};
};

}  // namespace
}  // namespace tandem::test

template <class T>
struct tandem::freezable<tandem::test::Total<T>> {
  static constexpr const char* kName = "Total";
  static constexpr auto kFields = std::tuple{field("value", &test::Total<T>::value)};
};

namespace tandem::test {
namespace {

using Wide = __int128_t;
using shop::frozen;
using shop::thawed;

constexpr Wide kWide = -(Wide{3} << 100) + 5;

class WideNumbers : public ::testing::Test {
  Heap heap_;
};

TEST_F(WideNumbers, AreKeptWholeAsARootAndAsElements) {
  const auto root = thawed<Wide>(frozen(make_rooted<Wide>(kWide)));
  const auto array = make_rooted_array<Wide>(3);
  in_scope([&] { array->set(2, kWide); });
  const auto copy = thawed<Array<Wide>>(frozen(array));
  const Scope scope;
  EXPECT_TRUE(*root == kWide);
  EXPECT_TRUE(copy->get(2) == kWide);
}

TEST_F(WideNumbers, AreRefusedAsFieldsBeforeAnythingIsWritten) {
  std::ostringstream out;
  const auto total = make_rooted<Total<Wide>>(kWide);
  EXPECT_TRUE(throws<std::logic_error>("over 64 bits", [&] { freeze(out, total); }));
  EXPECT_EQ(out.str(), "");
}

TEST_F(WideNumbers, AreRefusedAsFieldsThatWereNarrowerInTheFile) {
  const std::string file = frozen(make_rooted<Total<std::int64_t>>(-1));
  EXPECT_TRUE(throws<std::logic_error>("over 64 bits", [&] { thawed<Total<Wide>>(file); }));
}

}  // namespace
}  // namespace tandem::test
