// Finds a shortest path from a Root or a Pin to an object, with the walk of heap_walk.h.

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "collector/heap/object_model.h"
#include "collector/inspect/census.h"
#include "collector/inspect/heap_walk.h"
#include "collector/inspect/path_steps.h"
#include "collector/inspect/type_names.h"
#include "collector/inspect/walk_memory.h"
#include "collector/workers/give_way.h"

namespace tandem {
namespace detail {
namespace {

class PathGoal final : WalkGoal {  // NOLINT(*-virtual-class-destructor): it is final
 public:
  explicit PathGoal(std::function<bool(const Object*)> is_wanted)
      : is_wanted_(std::move(is_wanted)) {}

  Path find(const Walk& walk) {
    walk.run(*this);
    if (!is_found_) return {};
    std::vector<WalkEdge> edges{trail_.back()};
    for (; edges.back().holder != nullptr; trail_.pop_back()) {
      if (trail_.back().object == edges.back().holder) edges.push_back(trail_.back());
      give_way_after(1);
    }
    std::ranges::reverse(edges);
    return steps_along(edges);
  }

 private:
  Label follow(const WalkEdge& edge, Label /*of_holder*/, Label of_object) override {
    if (of_object != kUnreached) return of_object;
    is_found_ = is_wanted_(edge.object);
    const ObjectView view(edge.object);
    if (is_found_ || view.type().visit != nullptr || view.weak_cell() != nullptr) {
      trail_.push_back(edge);
    }
    return kUnreached + 1;
  }
  [[nodiscard]] bool is_met() const override { return is_found_; }

  const std::function<bool(const Object*)> is_wanted_;
  WalkQueue<WalkEdge> trail_;  // the first edge to each object that may lead on, in order
  bool is_found_ = false;
};

std::string type_and_count(const PathStep& step) {
  return step.type + (step.objects != 1 ? " x " + std::to_string(step.objects) : "");
}

}  // namespace

Path path_to_object(const std::function<const void*()>& find) {
  Path path;
  run_walk("path_to()", [&](const Walk& walk) {
    const void* found = find();
    detach_thread();  // or the collector would count as a mutator
    if (found == nullptr) return;
    const Object* wanted = walk.runtime.parts.pool.table().object_at(stored_word(found));
    path = PathGoal([wanted](const Object* object) { return object == wanted; }).find(walk);
  });
  return path;
}

Path path_to_type(std::string_view type) {
  Path path;
  run_walk("path_to_any()", [&](const Walk& walk) {
    refuse_misspelt_type(type);
    std::unordered_map<const TypeInfo*, bool> matches;
    PathGoal goal([&](const Object* object) {
      const auto [match, is_new] = matches.try_emplace(&header_of(object).peek().type());
      if (is_new) match->second = display_name(*match->first) == type;
      return match->second;
    });
    path = goal.find(walk);
  });
  return path;
}

}  // namespace detail

std::string to_string(const Path& path) {
  std::string text;
  for (const PathStep& step : path) {
    text += (text.empty() ? "" : " -> ") + detail::type_and_count(step);
  }
  return text;
}

std::string explain(const Path& path) {
  std::string text;
  for (const PathStep& step : path) {
    text += (text.empty() ? "" : "  -> ") + detail::type_and_count(step);
    std::string links;
    for (const std::string& link : step.links) links += (links.empty() ? "" : ", ") + link;
    if (!step.origin.empty()) text += " (" + step.origin + ")";
    if (!links.empty()) text += " (linked by " + links + ")";
    text += (step.field.empty() ? "" : " ") + step.field + "\n";
  }
  return text;
}

}  // namespace tandem
