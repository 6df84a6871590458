#include "tandem/freeze.h"

#include "collector/testing/heap_fixture.h"
#include "mutator_api/freeze/testing/framing.h"
#include "mutator_api/freeze/testing/shop.h"

namespace tandem::test::freeze_test {

using shop::frozen;
using shop::Order;
using shop::Shop;
using shop::thawed;
using shop::WatchedOutput;

struct Link {
  void visit(Visitor& visitor) const { visitor(next); }
  std::size_t value = 0;
  Member<Link> next;
};
struct LongerLink : Link {
  std::size_t more = 0;
};

// Link, as another program may have it.
struct SwappedLink {
  void visit(Visitor& visitor) const { visitor(next); }
  Member<SwappedLink> next;
  std::size_t value = 0;
};

struct Unlisted {
  void visit(Visitor& visitor) const { visitor(link); }
  Member<Link> link;
};

struct Twins {
  void visit(Visitor& visitor) const { visitor(one, other); }
  Member<Link> one;
  Member<SwappedLink> other;
};

struct Counted {
  void visit(Visitor& visitor) const {
    for (std::size_t i = 0; i < count; ++i) visitor(items[i % 2]);
  }
  std::size_t count = 0;
  std::array<Member<Counted>, 2> items;
};

}  // namespace tandem::test::freeze_test

namespace tandem {
template <>
struct freezable<test::freeze_test::Link> {
  static constexpr const char* kName = "Link";
};
template <>
struct freezable<test::freeze_test::SwappedLink> : freezable<test::freeze_test::Link> {};
template <>
struct freezable<test::freeze_test::Unlisted> {
  static constexpr const char* kName = "Unlisted";
};
template <>
struct freezable<test::freeze_test::Twins> {
  static constexpr const char* kName = "Twins";
  using RefersTo = Types<test::freeze_test::Link, test::freeze_test::SwappedLink>;
};
template <>
struct freezable<test::freeze_test::Counted> {
  static constexpr const char* kName = "Counted";
};
}  // namespace tandem

namespace tandem::test::freeze_test {

void expect_orders(const Shop& shop) {
  ASSERT_EQ(shop.orders->size(), 4U);
  EXPECT_EQ(shop.orders->get(3), nullptr);
  const shop::Customer* ada = shop.orders->get(0)->customers[0].get();
  EXPECT_EQ(detail::address_of(ada) % 64, 0U);
  EXPECT_EQ(ada->favourite.get(), shop.orders->get(1));
  const auto name = ada->name->read();
  EXPECT_EQ(std::string(name.begin(), name.end()), "Ada");
  for (std::size_t i = 0; i < 3; ++i) {
    const Order* order = shop.orders->get(i);
    EXPECT_TRUE(order->state == -1 && order->fills == static_cast<int>(i) - 70'000);
    EXPECT_EQ(order->price, 0.25 + static_cast<double>(i));
    EXPECT_EQ(order->next.get(), shop.orders->get((i + 1) % 3));
    EXPECT_TRUE(order->customers[i % 2] == ada && !order->customers[1 - (i % 2)]);
    EXPECT_EQ(order->last_seen.lock(), nullptr);
    const shop::Line line = shop.lines->get(2 - i);
    EXPECT_TRUE(line.order == order && line.quantity == 302 - static_cast<int>(i) &&
                line.weight == 1.5F);
  }
  EXPECT_TRUE(shop.orders->get(0)->link.load() == Tagged<Order>(shop.orders->get(2), 3));
  EXPECT_EQ(shop.orders->get(1)->link.load().integer(), -42);
  EXPECT_TRUE(shop.orders->get(2)->link.load() == Tagged<Order>(nullptr, 1));
}

void expect_shop(const Root<Shop>& shop) {
  const Scope scope;
  expect_orders(*shop);
  EXPECT_TRUE(!shop->flags->get(0) && shop->flags->get(1) && shop->nothing->empty());
  ASSERT_EQ(shop->samples->size(), shop::kSamples);
  for (std::size_t i = 0; i < shop::kSamples; ++i) {
    ASSERT_EQ(shop->samples->get(i), shop::sample_at(i));
  }
}

class Freezing : public HeapFixture {};
INSTANTIATE_TEST_SUITE_P(, Freezing, every_mode(), mode_name);

TEST_P(Freezing, KeepsFieldsSharingAndCycles) {
  const Root<Shop> copy = thawed<Shop>(frozen(shop::make_shop()));
  expect_shop(copy);
  heap.compact();
  expect_shop(copy);
}

TEST_P(Freezing, KeepsALargeArrayOfReferencesWhileEverythingMoves) {
  constexpr std::size_t kLinks = 3000;
  const auto links = make_rooted_array<Member<Link>>(3 * kLinks);
  in_scope([&] {
    for (std::size_t i = 0; i < links->size(); ++i) {
      links->set(i, i < kLinks ? make<Link>(i) : links->get(i % kLinks));
    }
  });
  // A stream may block, and even wait for a cycle.
  WatchedOutput file([&] { return heap.compact(), true; });
  std::iostream stream(&file);
  freeze(stream, links);

  Root<Array<Member<Link>>> copy;
  run_beside_compaction(heap, 1, [&](std::size_t) { copy = thaw<Array<Member<Link>>>(stream); });
  const Scope scope;
  ASSERT_EQ(copy->size(), 3 * kLinks);
  for (std::size_t i = 0; i < copy->size(); ++i) {
    ASSERT_TRUE(copy->get(i)->value == i % kLinks && copy->get(i) == copy->get(i % kLinks) &&
                copy->get(i) != links->get(i));
  }
}

class FreezingOnce : public HeapFixture {};
INSTANTIATE_TEST_SUITE_P(, FreezingOnce, moving_plan(), mode_name);

TEST_P(FreezingOnce, ThawsTheKeptFileOfVersion1) {
  expect_shop(thawed<Shop>(shop::kept_file("version-1.frozen")));
}

#if __has_builtin(__builtin_clear_padding)
TEST_P(FreezingOnce, WritesTheKeptFileWhateverIsInThePadding) {
  const Root<Shop> shop = shop::make_shop();
  in_scope([&] {
    reinterpret_cast<char*>(shop->orders->get(0))[3] = 'x';
    shop->lines->update(1, [](shop::Line& line) { reinterpret_cast<char*>(&line)[23] = 'x'; });
  });
  EXPECT_TRUE(frozen(shop) == shop::kept_file("version-1.frozen"));
}
#endif

TEST_P(FreezingOnce, OneStreamHoldsSeveralGraphsAndANullOne) {
  std::stringstream stream;
  freeze(stream, make_rooted<Link>(7U));
  freeze(stream, Root<Link>());
  freeze(stream, Root<const Link>(make_rooted<Link>(8U)));
  stream << "rest";
  const std::array links{thaw<Link>(stream), thaw<Link>(stream), thaw<Link>(stream)};
  std::string rest;
  stream >> rest;
  const Scope scope;
  EXPECT_TRUE(links[0]->value == 7 && !links[1] && links[2]->value == 8 && rest == "rest");
}

TEST_P(FreezingOnce, ContentMayEndAnywhereAroundTheEndOfABlock) {
  const std::size_t overhead = frozen(make_rooted_array<char>(0)).size() - 20;
  for (std::size_t length = 65'534 - overhead; length < 65'539 - overhead; ++length) {
    const auto text = make_rooted_array<char>(length);
    in_scope([&] { text->set(length - 1, 'z'); });
    const auto copy = thawed<Array<char>>(frozen(text));
    EXPECT_TRUE(in_scope([&] { return copy->size() == length && copy->get(length - 1) == 'z'; }));
  }
}

TEST_P(FreezingOnce, NamesTheFirstDifferenceBetweenTypes) {
  const std::string file = frozen(make_rooted<Link>());
  EXPECT_TRUE(throws<ThawError>("the root is \"Link\" there, and \"shop.Shop\" here",
                                [&] { thawed<Shop>(file); }));
  EXPECT_TRUE(throws<ThawError>("the offset of a Member of \"Link\" is 8 there, and 0 here",
                                [&] { thawed<SwappedLink>(file); }));
}

TEST_P(FreezingOnce, RefusesTypesThatAreDescribedWrongly) {
  EXPECT_TRUE(throws<std::logic_error>("Link; add that type to RefersTo",
                                       [] { frozen(Root<Unlisted>()); }));
  EXPECT_TRUE(throws<std::logic_error>("is named \"Link\" too", [] { thawed<Twins>(""); }));
}

TEST_P(FreezingOnce, RefusesAnObjectOfADerivedType) {
  const Root<Link> link = make_rooted<Link>();
  in_scope([&] { link->next = make<LongerLink>(); });
  EXPECT_TRUE(throws<FreezeError>("LongerLink, and cannot be frozen", [&] { frozen(link); }));
}

TEST_P(FreezingOnce, RefusesAVisitThatDependsOnFields) {
  EXPECT_TRUE(throws<FreezeError>("name them all", [] { frozen(make_rooted<Counted>(1U)); }));

  std::string content = shop::content_of(frozen(make_rooted<Counted>()));
  content.replace(content.size() - sizeof(Counted), 8, 8, '\xff');
  EXPECT_TRUE(throws<ThawError>("its visit() names other Members",
                                [&] { thawed<Counted>(shop::file_of(content)); }));
}

TEST_P(FreezingOnce, ReportsEveryFailedWriteAndLeavesNothingThatThaws) {
  const Root<Shop> shop = shop::make_shop();
  for (int good_writes = 0; good_writes < 8; ++good_writes) {
    WatchedOutput file([left = good_writes]() mutable { return left-- > 0; });
    std::ostream out(&file);
    EXPECT_TRUE(throws<FreezeError>("could not write", [&] { freeze(out, shop); }));
    EXPECT_TRUE(throws<ThawError>("cut short", [&] { thawed<Shop>(file.str()); }));
  }
}

TEST_P(FreezingOnce, IsRefusedInsideAScope) {
  const Scope scope;
  EXPECT_TRUE(throws<std::logic_error>("freeze() may block", [] { frozen(Root<Link>()); }));
  EXPECT_TRUE(throws<std::logic_error>("thaw() may block", [] { thawed<Link>(""); }));
}

TEST_P(FreezingOnce, AThawThatMeetsTheCapLeavesTheHeapUsable) {
  auto big = make_rooted_array<char>(17 * kMiB);
  const std::string file = frozen(big);
  EXPECT_THROW(thawed<Array<char>>(file), std::bad_alloc);
  big.reset();  // it is garbage now, and thaw() must wait for it to be freed
  EXPECT_TRUE(thawed<Array<char>>(file));
}

}  // namespace tandem::test::freeze_test
