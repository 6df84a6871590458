#pragma once

// A graph with one of everything that format 2 can hold. version-2.frozen is make_bank(3), so
// neither that function nor a Bank's types may change.

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tandem/tandem.h"

namespace tandem::test::bank {

enum class Tier : std::uint8_t { basic, gold = 200 };

struct Party {
  std::string name;
};

struct Account : Party {
  void visit(Visitor& visitor) const { visitor(next, previous, link); }

  std::int32_t id = 0;
  Tier tier = Tier::basic;
  bool is_open = false;
  Member<Account> next;
  WeakMember<Account> previous;
  TaggedMember<Account> link;
};

struct ById {
  bool operator()(const Member<Account>& left, const Member<Account>& right) const {
    return (left ? left->id : 0) > (right ? right->id : 0);
  }
};

// It has no kFields.
struct Slip {
  void visit(Visitor& visitor) const { visitor(payer, notes, seen); }

  std::int8_t code = 0;
  Member<Account> payer;
  Queue<std::int16_t> notes;
  WeakMember<Account> seen;
  float fee = 0;
};

struct Payment {
  void visit(Visitor& visitor) const { visitor(to); }

  std::int16_t amount = 0;
  Member<Account> to;
};

struct Statement {
  using trailing_type = Payment;
  char mark = 0;
};

struct Bank {
  void visit(Visitor& visitor) const {
    visitor(motto, accounts, by_name, balances, ranked, cities, flagged, codes, live, notes);
    visitor(history, days, line, undo, urgent, manager, slip, payments, statement, rates, pinned);
  }

  std::mutex lock;
  Member<const String> motto;
  Vector<Member<Account>> accounts;
  HashMap<std::string, Member<Account>> by_name;
  HashMap<Member<Account>, std::int32_t> balances;
  OrderedSet<Member<Account>, ById> ranked;
  OrderedMap<std::string, Vector<std::string>> cities;
  HashSet<Member<String>> flagged;
  Member<HashSet<std::uint64_t>> codes;
  ConcurrentMap<std::int32_t, Member<Account>> live;
  WeakMap<Account, String> notes;
  Member<VersionedMap<Account, Account>> history;
  Deque<std::uint16_t> days;
  Queue<Member<Account>> line;
  Stack<std::string> undo;
  PriorityQueue<std::pair<std::int32_t, Member<Account>>> urgent;
  std::optional<Member<Account>> manager;
  Slip slip;
  Member<Array<Payment>> payments;
  Member<Statement> statement;
  Member<Array<float>> rates;
  SoftMember<Account> pinned;
  std::array<std::array<std::int8_t, 2>, 2> grid{};
  char code[3] = {};  // NOLINT(modernize-avoid-c-arrays): users have them
  std::tuple<std::byte, double, std::string> mixed;
  std::atomic<std::int64_t> visits{0};
  std::chrono::sys_seconds opened;
  std::vector<bool> holidays;
  std::map<std::string, std::set<std::int32_t>> branches;
};

// A Bank some deploys later. It has dropped most fields, and widened or added the rest.
struct LaterAccount {
  void visit(Visitor& visitor) const { visitor(next); }

  Member<LaterAccount> next;
  std::int64_t id = 0;
  std::int32_t tier = 0;
  std::string currency = "EUR";
};

struct LaterPayment {
  std::int32_t fee = 25;
  std::int64_t amount = 0;
};

struct LaterBank {
  void visit(Visitor& visitor) const { visitor(balances, payments, rates, days); }

  HashMap<Member<LaterAccount>, std::int64_t> balances;
  Member<Array<LaterPayment>> payments;
  Member<Array<double>> rates;
  Deque<std::int32_t> days;
};

}  // namespace tandem::test::bank

namespace tandem {

template <>
struct freezable<test::bank::Account> {
  using T = test::bank::Account;
  static constexpr const char* kName = "bank.Account";
  static constexpr auto kFields = std::tuple{
      field("name", &T::name),    field("id", &T::id),     field("tier", &T::tier),
      field("open", &T::is_open), field("next", &T::next), field("previous", &T::previous),
      field("link", &T::link)};
};

template <>
struct freezable<test::bank::Slip> {
  static constexpr const char* kName = "bank.Slip";
  using RefersTo = Types<test::bank::Account, Queue<std::int16_t>>;
};

template <>
struct freezable<test::bank::Payment> {
  using T = test::bank::Payment;
  static constexpr const char* kName = "bank.Payment";
  static constexpr auto kFields = std::tuple{field("amount", &T::amount), field("to", &T::to)};
  static bool is_valid(const T& payment) { return payment.amount >= 0; }
};

template <>
struct freezable<test::bank::Statement> {
  static constexpr const char* kName = "bank.Statement";
  static constexpr auto kFields = std::tuple{field("mark", &test::bank::Statement::mark)};
};

template <>
struct freezable<test::bank::Bank> {
  using T = test::bank::Bank;
  static constexpr const char* kName = "bank.Bank";
  static constexpr auto kFields =
      std::tuple{field("motto", &T::motto),         field("accounts", &T::accounts),
                 field("by_name", &T::by_name),     field("balances", &T::balances),
                 field("ranked", &T::ranked),       field("cities", &T::cities),
                 field("flagged", &T::flagged),     field("codes", &T::codes),
                 field("live", &T::live),           field("notes", &T::notes),
                 field("history", &T::history),     field("days", &T::days),
                 field("line", &T::line),           field("undo", &T::undo),
                 field("urgent", &T::urgent),       field("manager", &T::manager),
                 field("slip", &T::slip),           field("payments", &T::payments),
                 field("statement", &T::statement), field("rates", &T::rates),
                 field("pinned", &T::pinned),       field("grid", &T::grid),
                 field("code", &T::code),           field("mixed", &T::mixed),
                 field("visits", &T::visits),       field("opened", &T::opened),
                 field("holidays", &T::holidays),   field("branches", &T::branches)};
};

template <>
struct freezable<test::bank::LaterAccount> {
  using T = test::bank::LaterAccount;
  static constexpr const char* kName = "bank.Account";
  static constexpr auto kFields =
      std::tuple{field("currency", &T::currency), field("next", &T::next), field("tier", &T::tier),
                 field("id", &T::id)};
};

template <>
struct freezable<test::bank::LaterPayment> {
  using T = test::bank::LaterPayment;
  static constexpr const char* kName = "bank.Payment";
  static constexpr auto kFields = std::tuple{field("fee", &T::fee), field("amount", &T::amount)};
};

template <>
struct freezable<test::bank::LaterBank> {
  using T = test::bank::LaterBank;
  static constexpr const char* kName = "bank.Bank";
  static constexpr auto kFields =
      std::tuple{field("days", &T::days), field("rates", &T::rates),
                 field("payments", &T::payments), field("balances", &T::balances)};
};

}  // namespace tandem

namespace tandem::test::bank {

inline std::string name_of(std::size_t index) {
  return "the holder of account " + std::to_string(index);
}

inline void add_account(Bank& bank, std::size_t index) {
  const auto id = static_cast<std::int32_t>(index);
  auto* account = make<Account>();
  account->name = name_of(index);
  account->id = -id;
  account->tier = Tier::gold;
  account->is_open = index % 2 == 0;
  account->link = index % 2 == 0 ? Tagged<Account>(account, 3) : Tagged<Account>::from_integer(-id);
  if (index != 0) {
    account->previous = bank.accounts.back().get();
    bank.accounts.back()->next = account;
  }
  bank.accounts.push_back(account);
  bank.by_name.insert(account->name, account);
  bank.balances.insert(account, -100 * id);
  bank.ranked.insert(account);
  bank.cities["Oslo"].push_back(account->name);
  bank.flagged.insert(make_string(account->name));
  bank.codes->insert(index << 40);
  bank.live.insert(id, account);
  bank.notes.set(account, make_string(account->name));
  bank.history = bank.history->with(account, bank.accounts.front().get());
  bank.days.push_front(static_cast<std::uint16_t>(65'535 - index));
  bank.line.emplace(account);
  bank.undo.push(account->name);
  bank.urgent.emplace(id, account);
  bank.payments->set(index, {static_cast<std::int16_t>(index), account});
  bank.rates->set(index, 0.5F + static_cast<float>(index));
}

// `accounts` is at least 1.
inline Root<Bank> make_bank(std::size_t accounts) {
  const LongScope scope;
  auto* bank = make<Bank>();
  bank->motto = make_string("Thrift");
  bank->codes = make<HashSet<std::uint64_t>>();
  bank->history = make_versioned_map<Account, Account>();
  bank->payments = make_array<Payment>(accounts);
  bank->rates = make_array<float>(accounts);
  for (std::size_t index = 0; index < accounts; ++index) add_account(*bank, index);

  Account* first = bank->accounts.front().get();
  bank->manager = first;
  bank->pinned = first;
  bank->slip.code = -3;
  bank->slip.payer = first;
  bank->slip.notes.push(-300);
  bank->slip.seen = first;
  bank->slip.fee = 1.5F;
  bank->statement = make_with_trailing<Statement>(2, 'm');
  trailing(bank->statement.get())[1] = {7, first};
  bank->grid[1][0] = -4;
  bank->code[1] = 'c';
  bank->mixed = {std::byte{250}, 0.125, "mixed"};
  bank->visits = -5'000'000'000;
  bank->opened = std::chrono::sys_seconds(std::chrono::seconds(1'700'000'000));
  bank->holidays = {false, true};
  bank->branches["north"] = {3, 1};
  return bank;
}

}  // namespace tandem::test::bank
