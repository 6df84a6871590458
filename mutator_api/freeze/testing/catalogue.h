#pragma once

// A graph of Strings, containers and trailing storage. version-1-containers.frozen is
// make_catalogue(3), so neither that function nor these types may change.

#include <cstddef>
#include <cstdint>
#include <string>

#include "tandem/freeze.h"
#include "tandem/hash_map.h"
#include "tandem/string.h"
#include "tandem/vector.h"

namespace tandem::test::shop {

struct Article {
  using trailing_type = Member<Article>;  // itself, as often as its number says, up to 4

  std::uint8_t number = 0;
};

struct Catalogue {
  void visit(Visitor& visitor) const { visitor(title, by_name, stock, rows, shelves, unused); }

  Member<String> title;
  HashMap<Member<String>, Member<Article>> by_name;
  Member<HashMap<Member<Article>, std::int32_t>> stock;
  Vector<Vector<std::int16_t>> rows;
  Member<Array<Vector<Member<Article>>>> shelves;
  Vector<std::int16_t> unused;
};

}  // namespace tandem::test::shop

template <>
struct tandem::freezable<tandem::test::shop::Article> {
  static constexpr const char* kName = "shop.Article";
};

template <>
struct tandem::freezable<tandem::test::shop::Catalogue> {
  using Reference = Member<test::shop::Article>;
  static constexpr const char* kName = "shop.Catalogue";
  using RefersTo = Types<HashMap<Member<String>, Reference>, HashMap<Reference, std::int32_t>,
                         Vector<Vector<std::int16_t>>, Array<Vector<Reference>>>;
};

namespace tandem::test::shop {

inline Root<Catalogue> make_catalogue(std::size_t articles) {
  const Scope scope;
  auto* catalogue = make<Catalogue>();
  catalogue->title = make_string(std::string(10 * articles, 't'));
  catalogue->stock = make<HashMap<Member<Article>, std::int32_t>>();
  catalogue->shelves = make_array<Vector<Member<Article>>>(articles);
  catalogue->rows.resize(2);
  const auto shelves = catalogue->shelves->write();
  for (std::size_t i = 0; i < articles; ++i) {
    auto* article = make_with_trailing<Article>(i % 5, static_cast<std::uint8_t>(i));
    for (Member<Article>& related : trailing(article)) related = article;
    catalogue->by_name.insert("article " + std::to_string(i), article);
    catalogue->stock->insert(article, static_cast<std::int32_t>(i));
    catalogue->rows[1].push_back(static_cast<std::int16_t>(i));
    shelves[i].push_back(article);
  }
  return catalogue;
}

}  // namespace tandem::test::shop
