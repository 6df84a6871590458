#pragma once

#include <cstddef>
#include <vector>

#include "stress/harness/world.h"

namespace tandem::stress {

// Compares the whole graph with the shadow, in one Scope, while no Worker runs.
class Audit {
 public:
  explicit Audit(World& world) : world_(world) {}

  // `node` should be the one named `expected`. The audit goes on from it.
  void reach(Node* node, NodeId expected);
  void reach_all(const SharedArray<Member<Node>>& array);

  // Checks all that those lead to, and returns which Records it reached. Past a limit it cuts
  // edges instead of following them, so the graph stays small however long the run.
  std::vector<bool> finish();

 private:
  void check(Node& node);
  bool follow(Node* node, NodeId expected);

  World& world_;
  std::vector<bool> reached_ = std::vector<bool>(Shadow::kRecords);
  std::vector<Node*> found_;
};

}  // namespace tandem::stress
