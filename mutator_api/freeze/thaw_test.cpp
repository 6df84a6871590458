// The reader, given what no freeze() wrote.

#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <random>

#include "collector/testing/heap_fixture.h"
#include "mutator_api/freeze/testing/bank.h"
#include "mutator_api/freeze/testing/catalogue.h"
#include "mutator_api/freeze/testing/framing.h"
#include "mutator_api/freeze/testing/shop.h"

namespace tandem::test::thaw_test {

using shop::content_of;
using shop::file_of;
using shop::Shop;
using Cause = ThawError::Cause;

class Thawing : public HeapFixture {
 public:
  static std::optional<Cause> cause_of_refusal(const std::string& bytes,
                                               const ThawLimits& limits = {}) {
    try {
      shop::thawed<Shop>(bytes, limits);
    } catch (const ThawError& error) {
      return error.cause();
    }
    return std::nullopt;
  }

  [[nodiscard]] std::string with_word(std::size_t offset, std::uint64_t word) const {
    std::string changed = content;
    std::memcpy(&changed[offset], &word, sizeof(word));
    return file_of(changed);
  }

  const std::string file = shop::frozen(shop::make_shop(5));
  const std::string content = content_of(file);
  // The root's record follows the table, whose size a graph without objects gives.
  const std::size_t root = content_of(shop::frozen(Root<Shop>())).size() + 4;
};
INSTANTIATE_TEST_SUITE_P(, Thawing, moving_plan(), mode_name);

TEST_P(Thawing, RefusesEveryPrefix) {
  for (std::size_t size = 0; size < file.size(); ++size) {
    ASSERT_TRUE(cause_of_refusal(file.substr(0, size)) == Cause::truncated) << size;
  }
}

TEST_P(Thawing, RefusesAFlippedBitInAnyByte) {
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string changed = file;
    changed[at] = static_cast<char>(changed[at] ^ (1 << (at % 8)));
    ASSERT_TRUE(cause_of_refusal(changed)) << at;
  }
}

TEST_P(Thawing, RefusesBlocksThatAreSwappedOrLost) {
  const std::string three = shop::frozen(shop::make_shop(100'000));
  const auto block = [&](std::size_t n) { return three.substr(12 + (n * 65'544), 65'544); };
  const std::string start = three.substr(0, 12) + block(0);
  EXPECT_FALSE(cause_of_refusal(start + block(1) + block(2) + block(3)));
  EXPECT_TRUE(cause_of_refusal(start + block(2) + block(1) + block(3)) == Cause::corrupt);
  EXPECT_TRUE(cause_of_refusal(start + block(1) + block(3)) == Cause::corrupt);
}

TEST_P(Thawing, NamesWhatIsWrong) {
  const auto says = [](const char* part, const std::string& bytes) {
    return throws<ThawError>(part, [&] { shop::thawed<Shop>(bytes); });
  };
  EXPECT_TRUE(says("does not start with a frozen graph", "{\"some\": \"other file\"}"));
  EXPECT_TRUE(says("format version 3", std::string(file).replace(8, 1, "\3")));
  EXPECT_TRUE(says("a block claims 4294967295", std::string(file).replace(12, 4, 4, '\xff')));
  EXPECT_TRUE(says("is not text", file_of(std::string(content).replace(5, 1, "\33"))));
  EXPECT_TRUE(says("the wrong type", with_word(root, 3 << 2)));
  EXPECT_TRUE(says("an object that is not there", with_word(root, 1000 << 2)));
  EXPECT_TRUE(says("in a plain Member", with_word(root, (2 << 2) | 1)));
  EXPECT_TRUE(says("in a plain Member", with_word(root, 1ULL << 63)));
  const std::size_t customer = content.size() - (12 + 3) - 64;
  EXPECT_TRUE(says("not a valid shop.Customer", with_word(customer + 16, 6)));
  const std::size_t flags = content.find(std::string("\2\0\0\0\0\0\0\0\0\1", 10), root);
  EXPECT_TRUE(
      says("not a valid Array<bool>", file_of(std::string(content).replace(flags + 9, 1, "\2"))));
}

TEST_P(Thawing, ALyingLengthAllocatesNothing) {
  const std::size_t length_of_orders = root + sizeof(Shop) + 4;
  const std::uint64_t before = heap.stats().allocated_bytes;
  // The last, times the size of an element, wraps round to the true size.
  for (const std::uint64_t length : {1ULL << 20, 1ULL << 40, ~0ULL, (1ULL << 61) + 4}) {
    EXPECT_TRUE(throws<ThawError>(
        "runs past its end", [&] { shop::thawed<Shop>(with_word(length_of_orders, length)); }));
  }
  EXPECT_EQ(heap.stats().allocated_bytes, before);
}

TEST_P(Thawing, KeepsToItsLimitsExactly) {
  EXPECT_FALSE(cause_of_refusal(file, {.max_bytes = file.size(), .max_objects = 11}));
  EXPECT_TRUE(cause_of_refusal(file, {.max_bytes = file.size() - 1}) == Cause::too_large);
  EXPECT_TRUE(cause_of_refusal(file, {.max_objects = 10}) == Cause::too_large);

  std::istringstream in(shop::frozen(shop::make_shop(500'000)));
  EXPECT_THROW(static_cast<void>(thaw<Shop>(in, {.max_bytes = 100'000})), ThawError);
  EXPECT_LE(in.tellg(), 100'000);
}

void mutate(std::string& bytes, std::size_t from, std::mt19937_64& random) {
  const auto place = [&] { return from + (random() % (bytes.size() - from)); };
  if (bytes.size() <= from) return;
  const std::size_t at = place();
  const std::size_t count = 1 + (random() % 80);
  const std::array<std::uint64_t, 4> words{random() % 64, ~0ULL, 1ULL << (random() % 64), random()};
  switch (random() % 8) {
    case 0: bytes.erase(at, count); break;
    case 1: bytes.insert(at, bytes.substr(place(), count)); break;
    case 2: bytes.replace(at, 8, reinterpret_cast<const char*>(&words[random() % 4]), 8); break;
    case 3: bytes[at] = static_cast<char>(random()); break;
    default:  // most numbers are small, and so is the first byte that is not zero
      bytes[std::min(bytes.find_first_not_of('\0', at), bytes.size() - 1)] =
          static_cast<char>(random() % 48);
  }
}

// TANDEM_FUZZ_ROUNDS sets the length of the run, which is also its seed.
template <class Thawed, class T>
void fuzz(Heap& heap, const Root<T>& small, const Root<T>& large, std::size_t usual_rounds = 2000) {
  const char* asked = std::getenv("TANDEM_FUZZ_ROUNDS");
  const std::size_t rounds = asked != nullptr ? std::stoul(asked) : usual_rounds;
  std::mt19937_64 random(rounds);
  const std::array contents{content_of(shop::frozen(small)), content_of(shop::frozen(large))};
  const std::string empty = shop::frozen(Root<T>());
  const std::size_t table_bytes = content_of(empty).size();
  const auto version = static_cast<std::uint8_t>(empty[8]);

  std::map<std::optional<Cause>, std::size_t> outcomes;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::string changed = contents[round % 64 == 0 ? 1 : 0];
    for (std::size_t n = 0; n <= round % 3; ++n) {
      mutate(changed, round % 5 == 0 ? 0 : table_bytes, random);
    }
    changed = file_of(changed, version);
    if (round % 11 == 0) mutate(changed, 0, random);
    Root<Thawed> graph;
    try {
      graph = shop::thawed<Thawed>(changed);
    } catch (const ThawError& error) {
      ASSERT_TRUE(std::string_view(error.what()).starts_with("tandem: ")) << round;
      ++outcomes[error.cause()];
      continue;
    }
    if (++outcomes[std::nullopt] % 64 == 0) heap.compact();
    // freeze() checks the type of every object against the Member that holds it.
    const std::string again = shop::frozen(graph);
    const std::size_t size = shop::frozen(shop::thawed<Thawed>(again)).size();
    // In format 2 a weak reference is written until its object has been collected.
    ASSERT_TRUE(version == 2 || size == again.size()) << round;
  }
  EXPECT_GT(outcomes[std::nullopt], rounds / 50);
  EXPECT_GT(outcomes[Cause::corrupt], rounds / 5);
  EXPECT_GT(outcomes[Cause::mismatched], version == 1 ? rounds / 50 : 0);
  EXPECT_GT(outcomes[Cause::truncated], 0U);
}

TEST_P(Thawing, SurvivesMutationsOfObjectsAndArrays) {
  fuzz<Shop>(heap, shop::make_shop(5), shop::make_shop(2100));
}

TEST_P(Thawing, SurvivesMutationsOfContainers) {
  fuzz<shop::Catalogue>(heap, shop::make_catalogue(3), shop::make_catalogue(180));
}

TEST_P(Thawing, SurvivesMutationsOfFormat2) {
  fuzz<bank::Bank>(heap, bank::make_bank(2), bank::make_bank(40), 500);
}

TEST_P(Thawing, SurvivesMutationsOfFieldsThatAreSkippedOrWidened) {
  fuzz<bank::LaterBank>(heap, bank::make_bank(2), bank::make_bank(40), 500);
}

}  // namespace tandem::test::thaw_test
