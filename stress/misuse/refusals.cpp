// What must not compile, after a control that uses the whole API and must. refusals_test.cmake
// reads the comments. Each misuse has a type of its own, since a compiler refuses a template only
// once.

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tandem/tandem.h"

using namespace tandem;

struct Node {
  Member<Node> next;
  std::array<Member<Node>, 2> pair;
  TaggedMember<Node> tagged;
  int value = 0;
  void visit(Visitor& visitor) const { visitor(next, pair, tagged); }
};
struct Named final : Node {
  std::string name;
};
struct Virtual {
  virtual ~Virtual() = default;
  virtual void visit(Visitor& /*visitor*/) const {}
};
struct TwoBases : Virtual, Node {
  void visit(Visitor& visitor) const override { Node::visit(visitor); }
};
template <std::size_t Alignment>
struct alignas(Alignment) Aligned {};

template <class Field>
struct Visits {
  Field field;
  void visit(Visitor& visitor) const { visitor(field); }
};

constinit Root<Node> static_root;

struct Listed {
  std::string name;
  HashMap<int, Member<Listed>> others;
  void visit(Visitor& visitor) const { visitor(others); }
};
template <>
struct tandem::freezable<Listed> {
  static constexpr const char* kName = "Listed";
  static constexpr auto kFields =
      std::tuple{field("name", &Listed::name), field("others", &Listed::others)};
};
void control_freeze(std::ostream& out, const Root<Listed>& root) { freeze(out, root); }

std::size_t control() {
  Scope scope;
  Local<Node> node = make<Named>();
  node = make<Node>(make<TwoBases>());
  Node* expected = node->next.exchange(try_make<Node>());
  node->next.compare_exchange(expected, node.get());
  node->next = nullptr;
  Tagged<Node> tagged = node->tagged.exchange(Tagged<Node>::from_integer(1));
  node->tagged.compare_exchange(tagged, node->tagged.load());
  static_root = node.get();
  static_root.compare_exchange(expected, static_root.exchange(node.get()));
  const Root<const Node> copy = static_root;
  safepoint();
  scope.renew();
  {
    const Unscoped unscoped;
  }
  make<Aligned<4096>>();
  make<Visits<Member<Node>>>();
  make_array<Aligned<1024>>(1);
  make_array<Member<Node>>(1)->set(0, node.get());
  Array<Node>* nodes = make_array<Node>(2);
  nodes->set(1, nodes->get(0));
  nodes->set(0, &Node::value, nodes->get(1, &Node::value));
  const Pin<Array<int>> pin(make_array_for_overwrite<int>(2));
  pin.data()[0] = pin->fetch_add(1, 1);
  const auto view = pin->write();
  view[0] = *view.data() + *view.begin();
#ifdef TANDEM_EXPLICIT_CONVERSIONS
  static_root = expected != nullptr ? static_root : expected;  // ambiguous otherwise
#endif
  return identity_hash(copy.get()) + pin.size() + (node->next ? 1 : 0);
}

#ifdef REFUSE

class PrivateVisit {
  void visit(Visitor& /*visitor*/) const {}
};
struct InheritsPrivately : private Node {};
struct MutableVisit {
  void visit(Visitor& /*visitor*/) {}
};
struct FinalMutableVisit final {
  void visit(Visitor& /*visitor*/) {}
};
struct VisitByValue {
  void visit(int /*visitor*/) const {}
};
struct HidesVisit : Node {
  void visit(Visitor& /*visitor*/) {}
};
struct NoDestructor {
  virtual void act();
};
struct Fixed {};
template <>
struct tandem::is_movable<Fixed> : std::false_type {};

template <class Value>
struct Holder {
  Value value;
};
template <class Value>
struct tandem::freezable<Holder<Value>> {
  static constexpr const char* kName = "Holder";
  static constexpr auto kFields = std::tuple{field("value", &Holder<Value>::value)};
};
template <>
struct tandem::freezable<Named> {
  static constexpr const char* kName = "Named";
};
struct OneName : Holder<int> {
  int other;
};
template <>
struct tandem::freezable<OneName> {
  static constexpr const char* kName = "OneName";
  static constexpr auto kFields =
      std::tuple{field("a", &OneName::value), field("a", &OneName::other)};
};
struct NoDefault {
  explicit NoDefault(int /*value*/) {}
};
template <>
struct tandem::freezable<NoDefault> {
  static constexpr const char* kName = "NoDefault";
  static constexpr std::tuple<> kFields{};
};

void refusals_to_freeze(std::ostream& out) {
  freeze(out, Root<Holder<Function<void()>>>());  // refused: a Function holds
  freeze(out, Root<Holder<const char*>>());       // refused: a pointer or a view
  freeze(out, Root<Holder<Fixed>>());             // refused: no stable name
  freeze(out, Root<Member<void>>());              // refused: give it a type
  freeze(out, Root<std::vector<Member<int>>>());  // refused: in a standard container
  freeze(out, Root<Named>());                     // refused: list its fields in kFields
  freeze(out, Root<OneName>());                   // refused: have one name
  freeze(out, Root<NoDefault>());                 // refused: with its default constructor
}

void refusals(Visitor& visitor, Array<int>& array, const Pin<Array<Node>>& pin, Scope& scope) {
  make<PrivateVisit>();         // refused: visit must be public
  make<InheritsPrivately>();    // refused: visit must be public
  make<MutableVisit>();         // refused: visit must be public
  make<FinalMutableVisit>();    // refused: visit must be public
  make<VisitByValue>();         // refused: visit must be public
  make<HidesVisit>();           // refused: visit must be public
  make_array<MutableVisit>(1);  // refused: visit must be public

  visitor(std::vector<Member<Node>>());  // refused: a Visitor takes Members
  visitor(Root<Node>());                 // refused: a Visitor takes Members
  visitor(static_cast<Node*>(nullptr));  // refused: a Visitor takes Members
  visitor(std::array<int, 2>());         // refused: a Visitor takes Members
  visitor(MutableVisit());               // refused: a Visitor takes Members

  array.read().data();            // refused: deleted.*data
  array.write().begin();          // refused: deleted.*begin
  array.write().end();            // refused: deleted.*end
  array.write()[0];               // refused: deleted.*operator
  static_cast<void>(pin.data());  // refused: reached through get

  make_array_for_overwrite<Member<Node>>(1);  // refused: Members must start null
  make_array_for_overwrite<Node>(1);          // refused: Members must start null
  make_array<std::string>(1);                 // refused: never destroyed
  make_array<Root<Node>>(1);                  // refused: never destroyed
  make_array<Fixed>(1);                       // refused: moved as bytes
  make_array<NoDestructor>(1);                // refused: zeroed, not constructed
  make_array<Aligned<2048>>(1);               // refused: aligned to 1024 at most
  make<Aligned<8192>>();                      // refused: largest alignment is 4096
  make<int[2]>();                             // refused: for an array use make_array

  std::ignore = snapshot(Root<Array<Vector<int>>>());              // refused: share its storage
  std::ignore = snapshot(Root<Array<HashMap<int, int>>>());        // refused: share its storage
  std::ignore = snapshot(Root<Array<ConcurrentMap<int, int>>>());  // refused: share its storage
  std::ignore = snapshot(Root<Array<WeakMap<Node, Node>>>());      // refused: share its storage

  delete Member<Node>();  // refused: ambiguous
  delete Root<Node>();    // refused: ambiguous
  delete Local<Node>();   // refused: ambiguous

  Vector<int>().data();                        // refused: has no data
  OrderedSet<Member<Node>>();                  // refused: no lasting order
  OrderedSet<std::pair<int, Member<Node>>>();  // refused: no lasting order
  ConcurrentMap<int, Vector<int>>();           // refused: keep a container behind

  new Scope;                      // refused: deleted.*operator new
  new Scope[2];                   // refused: deleted.*operator new
  new Unscoped;                   // refused: deleted.*operator new
  new Local<Node>;                // refused: deleted.*operator new
  Scope moved(std::move(scope));  // refused: deleted.*Scope
}

#endif
