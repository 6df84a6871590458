#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "stress/harness/random.h"
#include "stress/harness/report.h"
#include "stress/harness/shadow.h"
#include "tandem/tandem.h"

namespace tandem::stress {

struct Identity {
  NodeId id;
  std::uint32_t serial;

  [[nodiscard]] std::uint64_t seal() const { return scramble((std::uint64_t{serial} << 32) | id); }
};

// A vertex of the shared graph. Its Record has a twin for each field that changes. A family may
// derive from it, and then hides check_contents() to check what it has added.
struct Node {
  explicit Node(Identity who) : identity(who), seal(who.seal()) {}

  void visit(Visitor& visitor) const { visitor(edges, tagged); }
  void check_contents() const {}

  const Identity identity;
  const std::uint64_t seal;
  std::array<Member<Node>, kEdges> edges;
  TaggedMember<Node> tagged;
  std::uint32_t plain = 0;  // used only under a Claim
  std::atomic<std::uint64_t> count{0};
};

// Fails unless `node` is null or whole.
inline NodeId id_of(const Node* node) {
  if (node == nullptr) return 0;
  expect_equal("the seal of a node", node->seal, node->identity.seal());
  return node->identity.id;
}

// As its Cell would hold it.
inline std::uint32_t value_of(Tagged<Node> tagged) {
  return tagged.is_integer() ? static_cast<std::uint32_t>(tagged.integer())
                             : TaggedValue::of(id_of(tagged.pointer()), tagged.marks());
}

}  // namespace tandem::stress
