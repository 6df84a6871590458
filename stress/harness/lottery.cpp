#include "stress/harness/lottery.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace tandem::stress {
namespace {

// It builds the graph that the others need, so it always plays.
constexpr std::string_view kBaseFamily = "members";

constexpr std::array<std::size_t, 4> kFactors{0, 1, 1, 4};

}  // namespace

Lottery::Lottery(World& world) {
  const auto& wanted = world.settings.families;
  for (const FamilyEntry& entry : all_families()) {
    if (wanted.empty() || entry.name == kBaseFamily ||
        std::ranges::count(wanted, entry.name) != 0) {
      players_.push_back({entry, entry.make(world)});
    }
  }
}

void Lottery::set_odds(bool varies_mix, Random& random) {
  tickets_.clear();
  for (const auto& [entry, family] : players_) {
    const std::size_t factor = varies_mix && entry.name != kBaseFamily ? random.among(kFactors) : 1;
    tickets_.insert(tickets_.end(), entry.weight * factor, family.get());
  }
}

}  // namespace tandem::stress
