// Snapshots of an array whose writers keep its sum, and its references, in step.

#include <array>
#include <cstdint>

#include "stress/harness/delays.h"
#include "stress/harness/family.h"
#include "tandem/snapshot.h"

namespace tandem::stress {
namespace {

struct Receipt {
  std::uint64_t balance;
};

struct Account {
  void visit(Visitor& visitor) const { visitor(receipt); }

  std::uint64_t balance;
  Member<Receipt> receipt;  // null while the balance has never changed
  std::uint64_t unused;     // so that some elements lie across two lines
};

class Snapshots final : public Family {
  static constexpr std::size_t kAccountsInRow = 40;
  static constexpr std::size_t kRows = 16;

  bool step(Worker& worker) override {
    // With a frozen thread a grace period cannot end.
    if (!worker.random.one_in(128)) return transfer(worker);
    if (worker.round.freeze) return false;
    worker.drop_hand();
    Root<Array<Account>> copy;
    try {
      const Unscoped unscoped;
      copy = snapshot(accounts_.root);
    } catch (const SnapshotError&) {
      return false;
    }
    check_balances(*copy);
    last_copy_ = copy;
    return true;
  }

  bool transfer(Worker& worker) {
    const std::size_t first = kAccountsInRow * worker.random.below(kRows);
    Cell::Claim claim(accounts_.cells[first]);
    if (!claim) return false;
    const std::array receipts{make<Receipt>(), make<Receipt>()};
    const auto row = accounts_.root->write(first, kAccountsInRow);
    std::uint64_t amount = worker.random.next();
    for (Receipt* receipt : receipts) {
      Account& account = row[worker.random.below(kAccountsInRow)];
      receipt->balance = account.balance += amount;
      account.receipt = receipt;
      amount = 0 - amount;
      maybe_linger(10);
    }
    return true;
  }

  static void check_balances(const Array<Account>& accounts) {
    std::uint64_t sum = 0;
    const auto view = accounts.read();
    for (const Account& account : view) {
      sum += account.balance;
      expect_equal("a receipt in a snapshot", account.receipt ? account.receipt->balance : 0,
                   account.balance);
    }
    expect_equal("the sum of a snapshot", sum, 0);
  }

  void audit(Audit& /*audit*/) override {
    check_balances(*accounts_.root);
    if (last_copy_) check_balances(*last_copy_);
  }

  SharedArray<Account> accounts_{kRows * kAccountsInRow};
  Root<Array<Account>> last_copy_;
};

const bool kHasSnapshots = add_family<Snapshots>("snapshots", 12);

}  // namespace
}  // namespace tandem::stress
