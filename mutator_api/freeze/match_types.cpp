// The rules for what may change between the program that froze a file and the one that thaws it.

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "mutator_api/freeze/field_table.h"

namespace tandem::detail::frozen {
namespace {

// Whether `to` has every value of the number `from`.
bool is_as_wide(const FileType& from, const Type& to) {
  if (from.kind == to.kind) return from.size <= to.bytes;
  return from.kind == FrozenKind::unsigned_integer && to.kind == FrozenKind::signed_integer &&
         from.size < to.bytes;
}

// Leaving their parts aside.
bool are_alike(const FileType& from, const Type& to) {
  if ((from.element == nullptr) != (to.element == nullptr)) return false;
  if (is_number(from.kind)) return is_as_wide(from, to);
  const bool has_gained_fields = from.kind == FrozenKind::bytes && to.kind == FrozenKind::fields;
  return (from.kind == to.kind || has_gained_fields) && from.name == to.name &&
         from.size == to.size_in_table();
}

std::string type_text(FrozenKind kind, const std::string& name, std::size_t size,
                      bool has_element) {
  if (kind == FrozenKind::raw) return std::to_string(size) + " plain bytes";
  if (kind == FrozenKind::repeat) return "an array of " + std::to_string(size);
  if (kind != FrozenKind::fields && kind != FrozenKind::bytes) return name;
  return in_quotes(name) + (kind == FrozenKind::bytes ? " without kFields" : "") +
         (has_element ? " with trailing storage" : "");
}

bool may_read_other_objects(const Type& type) {
  return type.collection.compares_items &&
         holds(*type.parts.front().type, [](const Type& held) { return is_reference(held.kind); });
}

// A forged table may chain any number of types, so it keeps a queue and does not recurse.
class Matcher {
 public:
  explicit Matcher(TypeSet& types) : types_(types) {}

  Plans match(const FileType& root) && {
    plan_for(root, types_.root(), {});
    for (std::size_t done = 0; done < plans_.size(); ++done) add_steps(plans_[done], places_[done]);
    for (Plan& plan : plans_) find_passes(plan);
    return std::move(plans_);
  }

 private:
  // The user's type in which a plan was first needed, for a message. Both are null for the root.
  struct Place {
    const Type* owner = nullptr;
    const Part* field = nullptr;
  };

  [[noreturn]] static void refuse(Place place, const std::string& theirs, const std::string& ours) {
    std::string where = "the root";
    if (place.owner != nullptr) where = in_quotes(place.owner->name);
    if (place.field != nullptr)
      where = "the field " + in_quotes(place.field->name) + " of " + where;
    throw_mismatched(where + " has " + theirs + " there, and " + ours + " here");
  }

  const Plan* plan_for(const FileType& from, Type& to, Place place) {
    const auto [known, is_new] = known_.try_emplace({&from, &to});
    if (!is_new) return known->second;
    if (!are_alike(from, to)) {
      refuse(place, type_text(from.kind, from.name, from.size, from.element != nullptr),
             type_text(to.kind, to.name, to.size_in_table(), to.element != nullptr));
    }
    plans_.push_back({from, to, static_cast<std::uint32_t>(plans_.size())});
    places_.push_back(place);
    return known->second = &plans_.back();
  }

  void add_steps(Plan& plan, Place place) {
    const FrozenKind kind = plan.from.kind;
    if (kind == FrozenKind::fields || kind == FrozenKind::bytes) place = {&plan.to};
    if (kind == FrozenKind::fields) {
      add_steps_by_name(plan);
    } else if (kind == FrozenKind::bytes) {
      types_.lay_out(plan.to);
      plan.listed = listed_bytes(plan.to);
      add_steps_in_order(plan, plan.to.byte_parts, place);
    } else {
      add_steps_in_order(plan, plan.to.parts, place);
    }
    if (plan.to.element != nullptr) {
      plan.element = plan_for(*plan.from.element, *plan.to.element, place);
    }
    plan.has_defaults = !listed_bytes(plan.to).empty();
  }

  void add_steps_by_name(Plan& plan) {
    for (const FileType::Part& theirs : plan.from.parts) {
      const auto ours = std::ranges::find(plan.to.parts, theirs.name, &Part::name);
      if (ours == plan.to.parts.end()) {
        plan.steps.push_back({theirs.type, nullptr, 0});
      } else {
        plan.steps.push_back(
            {theirs.type, plan_for(*theirs.type, *ours->type, {&plan.to, &*ours}), ours->offset});
      }
    }
  }

  void add_steps_in_order(Plan& plan, const std::vector<Part>& parts, Place place) {
    if (plan.from.parts.size() != parts.size()) {
      refuse(place,
             "a " + plan.from.name + " of " + std::to_string(plan.from.parts.size()) + " parts",
             "one of " + std::to_string(parts.size()));
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const FileType& theirs = *plan.from.parts[i].type;
      const Plan* step = plan_for(theirs, *parts[i].type, place);
      const bool is_wanted =
          plan.listed.empty() || theirs.kind == FrozenKind::raw || plan.listed[parts[i].offset];
      plan.steps.push_back({&theirs, is_wanted ? step : nullptr, parts[i].offset});
    }
  }

  // It recurses only as deep as the program's own types lie within each other.
  unsigned find_passes(Plan& plan) {
    const FrozenKind kind = plan.from.kind;
    if (plan.passes != 0) return plan.passes;
    if (is_number(kind) || kind == FrozenKind::raw) {
      plan.passes = kPlain;
    } else if (kind == FrozenKind::collection) {
      plan.passes = holds(plan.to, may_read_other_objects) ? kOrdered : kLinks;
    } else if (kind == FrozenKind::text || is_reference(kind)) {
      plan.passes = kLinks;
    } else {
      for (const Plan::Step& step : plan.steps) {
        if (step.plan != nullptr) plan.passes |= find_passes(plans_[step.plan->number]);
      }
    }
    return plan.passes;
  }

  TypeSet& types_;
  Plans plans_;
  std::vector<Place> places_;  // of each plan
  std::map<std::pair<const FileType*, const Type*>, const Plan*> known_;
};

}  // namespace

Plans match_types(const FileTypes& file, TypeSet& types) {
  if (types.has_wide_numbers()) throw_mismatched("format 2 has no numbers of over 64 bits");
  return Matcher(types).match(file.front());
}

}  // namespace tandem::detail::frozen
