// Counts the live objects by type, and finds what each type retains.
//
// A type retains an object if every path to that object passes an object of the type, or ends in
// one. So the walk labels each object with the set of types that are on all the paths found so far.
// Another path can only make the set smaller. This needs no copy of the graph, as dominators would.

#include "collector/inspect/census.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <unordered_map>
#include <vector>

#include "collector/heap/object_model.h"
#include "collector/inspect/heap_walk.h"
#include "collector/inspect/type_names.h"

namespace tandem::detail {
namespace {

// Sets of types, each with a label.
class TypeSets {
 public:
  using Label = WalkGoal::Label;
  using Types = std::vector<std::uint32_t>;  // by their numbers, in order

  TypeSets() { label_of({}); }

  [[nodiscard]] std::size_t end_label() const { return sets_.size(); }
  [[nodiscard]] const Types& operator[](std::size_t label) const { return *sets_[label]; }

  Label with(Label set, std::uint32_t type) {
    return remembered(with_, set, type, [&] {
      Types types;
      std::ranges::set_union((*this)[set], Types{type}, std::back_inserter(types));
      return types;
    });
  }

  Label common_to(Label one, Label other) {
    if (one == other) return one;
    return remembered(common_, one, other, [&] {
      Types types;
      std::ranges::set_intersection((*this)[one], (*this)[other], std::back_inserter(types));
      return types;
    });
  }

 private:
  using Answers = std::unordered_map<std::uint64_t, Label>;
  static constexpr Label kEmpty = WalkGoal::kUnreached + 1;
  static constexpr std::size_t kMostAnswers = std::size_t{1} << 18;

  template <class Compute>
  Label remembered(Answers& answers, Label left, std::uint32_t right, Compute compute) {
    if (answers.size() == kMostAnswers) answers.clear();
    const auto [answer, is_new] = answers.try_emplace((std::uint64_t{left} << 32) | right);
    if (is_new) answer->second = label_of(compute());
    return answer->second;
  }

  // Once the labels are used up, a new set counts as empty, which can only lower the sizes.
  Label label_of(const Types& types) {
    if (const auto found = labels_.find(types); found != labels_.end()) return found->second;
    if (sets_.size() > std::numeric_limits<Label>::max()) return kEmpty;
    const auto added = labels_.emplace(types, static_cast<Label>(sets_.size())).first;
    sets_.push_back(&added->first);
    return added->second;
  }

  const Types of_handles_;
  std::map<Types, Label> labels_;
  std::vector<const Types*> sets_{&of_handles_};
  Answers with_;
  Answers common_;
};

class CensusGoal final : public WalkGoal {  // NOLINT(*-virtual-class-destructor): it is final
 public:
  explicit CensusGoal(const RegionTable& table) : table_(table) {}

  Label follow(const WalkEdge& edge, Label of_holder, Label of_object) override {
    if (of_object != kUnreached && of_object == of_holder) return of_object;
    const ObjectView view(edge.object);
    const std::uint32_t type = number_of(view.type());
    const std::size_t bytes = view.cell_bytes(table_.region_of(edge.object)) + view.body_bytes();
    Label label = sets_.with(of_holder, type);
    if (of_object == kUnreached) {
      ++census_[type].objects;
      census_[type].bytes += bytes;
    } else {
      label = sets_.common_to(label, of_object);
      bytes_by_label_[of_object] -= bytes;
    }
    bytes_by_label_.resize(sets_.end_label());
    bytes_by_label_[label] += bytes;
    return label;
  }

  Census take() {
    for (std::size_t label = 0; label < bytes_by_label_.size(); ++label) {
      for (const std::uint32_t type : sets_[label]) {
        census_[type].retained_bytes += bytes_by_label_[label];
      }
    }
    for (TypeCount& count : census_) {
      count.retained_bytes = std::max(count.retained_bytes, count.bytes);  // if labels ran out
    }
    std::ranges::sort(census_, [](const TypeCount& a, const TypeCount& b) {
      return a.bytes != b.bytes ? a.bytes > b.bytes : a.type < b.type;
    });
    return std::move(census_);
  }

 private:
  // Each library that uses a type has a TypeInfo of its own for it, so the name decides.
  std::uint32_t number_of(const TypeInfo& type) {
    const auto [known, is_new] = numbers_.try_emplace(&type);
    if (is_new) {
      const std::string name = display_name(type);
      const auto named = std::ranges::find(census_, name, &TypeCount::type);
      known->second = static_cast<std::uint32_t>(named - census_.begin());
      if (named == census_.end()) census_.push_back({name});
    }
    return known->second;
  }

  const RegionTable& table_;
  Census census_;  // by the types' numbers
  std::unordered_map<const TypeInfo*, std::uint32_t> numbers_;
  TypeSets sets_;
  std::vector<std::uint64_t> bytes_by_label_;
};

}  // namespace

Census take_census() {
  Census census;
  run_walk("census()", [&](const Walk& walk) {
    CensusGoal goal(walk.runtime.parts.pool.table());
    walk.run(goal);
    census = goal.take();
  });
  return census;
}

}  // namespace tandem::detail
