#pragma once

// A graph with one of everything that the format can hold. version-1.frozen is make_shop(), so
// neither that function nor these types may change.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>

#include "tandem/freeze.h"
#include "tandem/tandem.h"

namespace tandem::test::shop {

struct Order;

struct alignas(64) Customer {
  void visit(Visitor& visitor) const { visitor(favourite, name); }

  Member<const Array<char>> name;
  Member<Order> favourite;
  std::uint8_t rating = 0;
};

struct Line {
  void visit(Visitor& visitor) const { visitor(order); }

  std::int16_t quantity;
  Member<Order> order;
  float weight;
};

struct Order {
  void visit(Visitor& visitor) const { visitor(next, customers, link, last_seen); }

  std::int8_t state = 0;
  Member<Order> next;
  std::array<Member<Customer>, 2> customers;
  TaggedMember<Order> link;
  WeakMember<Order> last_seen;
  std::atomic<std::int32_t> fills{0};
  double price = 0;
};

struct Shop {
  void visit(Visitor& visitor) const { visitor(orders, lines, flags, samples, nothing); }

  Member<Array<Member<Order>>> orders;
  Member<Array<Line>> lines;
  Member<Array<bool>> flags;
  Member<Array<std::uint16_t>> samples;
  Member<Array<char>> nothing;
};

}  // namespace tandem::test::shop

template <>
struct tandem::freezable<tandem::test::shop::Customer> {
  static constexpr const char* kName = "shop.Customer";
  using RefersTo = Types<Array<char>, test::shop::Order>;
  static bool is_valid(const test::shop::Customer& customer) { return customer.rating <= 5; }
};

template <>
struct tandem::freezable<tandem::test::shop::Order> {
  static constexpr const char* kName = "shop.Order";
  using RefersTo = Types<test::shop::Customer>;
};

template <>
struct tandem::freezable<tandem::test::shop::Line> {
  static constexpr const char* kName = "shop.Line";
  using RefersTo = Types<test::shop::Order>;
};

template <>
struct tandem::freezable<tandem::test::shop::Shop> {
  static constexpr const char* kName = "shop.Shop";
  using RefersTo = Types<Array<Member<test::shop::Order>>, Array<test::shop::Line>, Array<bool>,
                         Array<std::uint16_t>>;
};

namespace tandem::test::shop {

// Enough for a large array, and for a second block.
inline constexpr std::size_t kSamples = 33'001;

inline std::uint16_t sample_at(std::size_t index) { return static_cast<std::uint16_t>(index / 7); }

inline Root<Shop> make_shop(std::size_t samples = kSamples) {
  const Scope scope;
  auto* shop = make<Shop>();
  auto* ada = make<Customer>();
  auto* name = make_array<char>(3);
  for (std::size_t i = 0; i < 3; ++i) name->set(i, "Ada"[i]);
  ada->name = name;
  ada->rating = 5;

  const std::array orders{make<Order>(), make<Order>(), make<Order>()};
  shop->orders = make_array<Member<Order>>(4);
  shop->lines = make_array<Line>(3);
  for (std::size_t i = 0; i < 3; ++i) {
    orders[i]->state = -1;
    orders[i]->next = orders[(i + 1) % 3];
    orders[i]->customers[i % 2] = ada;
    orders[i]->last_seen = orders[0];
    orders[i]->fills = static_cast<std::int32_t>(i) - 70'000;
    orders[i]->price = 0.25 + static_cast<double>(i);
    shop->orders->set(i, orders[i]);
    shop->lines->set(i, {static_cast<std::int16_t>(300 + i), orders[2 - i], 1.5F});
  }
  orders[0]->link = Tagged<Order>(orders[2], 3);
  orders[1]->link = Tagged<Order>::from_integer(-42);
  orders[2]->link = Tagged<Order>(nullptr, 1);
  ada->favourite = orders[1];

  shop->flags = make_array<bool>(2);
  shop->flags->set(1, true);
  shop->samples = make_array<std::uint16_t>(samples);
  for (std::size_t i = 0; i < samples; ++i) shop->samples->set(i, sample_at(i));
  shop->nothing = make_array<char>(0);
  return shop;
}

template <class T>
std::string frozen(const Root<T>& root) {
  std::ostringstream out;
  freeze(out, root);
  return out.str();
}

template <class T>
Root<T> thawed(const std::string& file, const ThawLimits& limits = {}) {
  std::istringstream in(file);
  return thaw<T>(in, limits);
}

}  // namespace tandem::test::shop
