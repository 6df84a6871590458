#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "stress/harness/family.h"

namespace tandem::stress {

// The families of one Heap, and the odds of each.
class Lottery {
 public:
  // Inside a Scope.
  explicit Lottery(World& world);

  // Between rounds. A varied mix leaves out some families and favours others: what is rare in the
  // usual mix, or is masked by another family, then has its turn.
  void set_odds(bool varies_mix, Random& random);

  Family& draw(Random& random) { return *random.among(tickets_); }

  template <class Function>
  void for_each(Function function) {
    for (const Player& player : players_) function(*player.family);
  }

 private:
  struct Player {
    FamilyEntry entry;
    std::unique_ptr<Family> family;
  };

  std::vector<Player> players_;
  std::vector<Family*> tickets_;
};

}  // namespace tandem::stress
