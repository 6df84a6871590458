#include "collector/testing/heap_fixture.h"
#include "mutator_api/freeze/testing/catalogue.h"
#include "mutator_api/freeze/testing/framing.h"
#include "mutator_api/freeze/testing/shop.h"
#include "tandem/reachable.h"

namespace tandem::test::frozen_containers_test {

using shop::Article;
using shop::Catalogue;
using shop::frozen;
using shop::thawed;

void expect_catalogue(const Root<Catalogue>& catalogue, std::size_t articles) {
  const Scope scope;
  EXPECT_TRUE(*catalogue->title == std::string(10 * articles, 't'));
  ASSERT_TRUE(catalogue->by_name.size() == articles && catalogue->stock->size() == articles);
  ASSERT_TRUE(catalogue->rows.size() == 2 && catalogue->rows[1].size() == articles);
  EXPECT_TRUE(catalogue->rows[0].empty() && catalogue->unused.empty());
  const auto shelves = catalogue->shelves->read();
  for (std::size_t i = 0; i < articles; ++i) {
    Article* article = catalogue->by_name.at("article " + std::to_string(i)).get();
    ASSERT_TRUE(article->number == i % 256 && trailing(article).size() == i % 5);
    for (const Member<Article>& related : trailing(article)) ASSERT_TRUE(related == article);
    ASSERT_EQ(catalogue->stock->at(article), static_cast<int>(i));
    ASSERT_EQ(catalogue->rows[1][i], static_cast<int>(i));
    ASSERT_TRUE(shelves[i].size() == 1 && shelves[i][0] == article);
  }
}

class FrozenContainers : public HeapFixture {};
INSTANTIATE_TEST_SUITE_P(, FrozenContainers, every_mode(), mode_name);

// The larger has a long String, large arrays, several chunks and several segments.
TEST_P(FrozenContainers, AreRebuiltWithTheirNewHashes) {
  for (const std::size_t articles : {0U, 2100U}) {
    const Root<Catalogue> original = shop::make_catalogue(articles);
    const Root<Catalogue> copy = thawed<Catalogue>(frozen(original));
    heap.compact();
    expect_catalogue(copy, articles);
    in_scope([&] { copy->rows[1].push_back(-1), copy->by_name.clear(); });
    expect_catalogue(original, articles);
  }
}

class FrozenContainersOnce : public HeapFixture {
 public:
  // With one word of its content replaced, which is counted from the end.
  template <class T>
  static ::testing::AssertionResult is_refused(const char* part, const Root<T>& root,
                                               std::size_t from_end, std::uint64_t word) {
    std::string content = shop::content_of(frozen(root));
    content.replace(content.size() - from_end, 8, reinterpret_cast<const char*>(&word), 8);
    return throws<ThawError>(part, [&] { thawed<T>(shop::file_of(content)); });
  }
};
INSTANTIATE_TEST_SUITE_P(, FrozenContainersOnce, moving_plan(), mode_name);

TEST_P(FrozenContainersOnce, ThawsTheKeptFileOfVersion1) {
  expect_catalogue(thawed<Catalogue>(shop::kept_file("version-1-containers.frozen")), 3);
}

TEST_P(FrozenContainersOnce, RefusesContentsThatTwoContainersShare) {
  const auto rows = make_rooted<Vector<Vector<std::int16_t>>>();
  in_scope([&] {
    rows->resize(2);
    (*rows)[0].push_back(1);
  });
  // The last record, of 14 bytes, is object 2. The second row comes just before it.
  EXPECT_TRUE(is_refused("another container's contents", rows, 14 + sizeof(Vector<int>), 3 << 2));
}

TEST_P(FrozenContainersOnce, RefusesKeysThatAMapCannotHold) {
  const auto map = make_rooted<HashMap<Member<String>, Member<Article>>>();
  in_scope([&] { map->insert("a", nullptr), map->insert("b", nullptr); });
  // The second entry comes before the records of the Strings, of 13 bytes each.
  EXPECT_TRUE(is_refused("keys are null, repeat", map, 26 + 16, 0));
  EXPECT_TRUE(is_refused("keys are null, repeat", map, 26 + 16, 3 << 2));
}

TEST_P(FrozenContainersOnce, RefusesTrailingStorageThatIsTooLongOrAbsent) {
  const auto article = in_scope([] { return Root(make_with_trailing<Article>(0)); });
  EXPECT_TRUE(is_refused("more trailing elements", article, 16, max_trailing<Article> + 1));
  EXPECT_TRUE(throws<FreezeError>("make_with_trailing()", [] { frozen(make_rooted<Article>()); }));
}

TEST_P(FrozenContainersOnce, ATraversalKnowsStringsAndTrailingStorage) {
  const Root<Catalogue> catalogue = shop::make_catalogue(500);
  const Scope scope;
  std::size_t strings = 0;
  std::size_t articles = 0;
  for (const Reached object : reachable(catalogue.get())) {
    if (object.as<String>() != nullptr) ++strings;
    if (object.as<Article>() != nullptr) ++articles;
  }
  EXPECT_TRUE(strings == 501 && articles == 500);
  EXPECT_TRUE((*reachable(make<Article>()).begin()).as<Article>());
}

}  // namespace tandem::test::frozen_containers_test
