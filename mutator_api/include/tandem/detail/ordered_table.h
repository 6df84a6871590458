#pragma once

// The Table (see associative.h) of an OrderedMap or an OrderedSet: entries in the nodes of a
// BalancedTree, in the order of their keys.

#include <cstddef>
#include <functional>
#include <iterator>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tandem/detail/associative.h"
#include "tandem/detail/balanced_tree.h"
#include "tandem/detail/compare_elements.h"
#include "tandem/make.h"

namespace tandem::detail {

template <class Entry>
struct TreeNode {
  template <class... Args>
  explicit TreeNode(std::in_place_t /*tag*/, Args&&... args) : entry(std::forward<Args>(args)...) {}

  static Entry& entry_at(TreeLinks* links) { return reinterpret_cast<TreeNode*>(links)->entry; }

  void visit(Visitor& visitor) const {
    visitor(links);
    if constexpr (HasReferences<Entry>) visitor(entry);
  }

  TreeLinks links;
  Entry entry;
};

template <class Entry>
class TreeIterator {
 public:
  using value_type = std::remove_const_t<Entry>;
  using difference_type = std::ptrdiff_t;
  using iterator_category = std::bidirectional_iterator_tag;
  using reference = Entry&;
  using pointer = Entry*;

  TreeIterator() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): an iterator is a const_iterator
  operator TreeIterator<const Entry>() const
    requires(!std::is_const_v<Entry>)
  {
    return {tree_, node_};
  }

  Entry& operator*() const { return TreeNode<value_type>::entry_at(node_); }
  Entry* operator->() const { return __builtin_addressof(**this); }

  TreeIterator& operator++() {
    node_ = node_->neighbour(kAfter);
    if (node_ != nullptr) {
      // The way on leads through one of these, which arrive while the caller uses the entry.
      __builtin_prefetch(node_->child(kAfter));
      __builtin_prefetch(node_->parent());
    }
    return *this;
  }
  TreeIterator& operator--() {
    node_ = node_ == nullptr ? tree_->outermost(kAfter) : node_->neighbour(kBefore);
    return *this;
  }
  TreeIterator operator++(int) { return std::exchange(*this, std::next(*this)); }
  TreeIterator operator--(int) { return std::exchange(*this, std::prev(*this)); }

  friend bool operator==(const TreeIterator& left, const TreeIterator& right) {
    return left.node_ == right.node_;
  }

 private:
  template <class>
  friend class TreeIterator;
  template <class, class, class>
  friend class OrderedTable;

  TreeIterator(const BalancedTree* tree, TreeLinks* node) : tree_(tree), node_(node) {}

  const BalancedTree* tree_ = nullptr;
  TreeLinks* node_ = nullptr;  // null at the end
};

// Whether a K's own `<` would compare the addresses of managed objects.
template <class K>
inline constexpr bool kComparesAddresses = false;
template <class T>
inline constexpr bool kComparesAddresses<Member<T>> = true;
template <class First, class Second>
inline constexpr bool kComparesAddresses<std::pair<First, Second>> =
    kComparesAddresses<First> || kComparesAddresses<Second>;
template <class... Parts>
inline constexpr bool kComparesAddresses<std::tuple<Parts...>> = (kComparesAddresses<Parts> || ...);

template <class Compare>
inline constexpr bool kIsOwnOrder = false;
template <class K>
inline constexpr bool kIsOwnOrder<std::less<K>> = true;
template <class K>
inline constexpr bool kIsOwnOrder<std::greater<K>> = true;

template <class K, class V, class Compare>
class OrderedTable {
  static_assert(!(kComparesAddresses<K> && kIsOwnOrder<Compare>),
                "tandem: objects move, so their addresses have no lasting order; give a comparator "
                "that reads the objects, or use a HashMap or a HashSet");

 protected:
  using Kind = EntryKind<K, V>;
  using KeyArgument = K;
  using Queries = LookUpBy<Transparent<Compare>>;
  template <class Query>
  using LookUp = typename Queries::template Type<Query, K>;

 public:
  using key_type = K;
  using key_compare = Compare;
  using value_type = typename Kind::Entry;
  using iterator = TreeIterator<typename Kind::Exposed>;
  using const_iterator = TreeIterator<const value_type>;
  using reverse_iterator = std::reverse_iterator<iterator>;
  using const_reverse_iterator = std::reverse_iterator<const_iterator>;

  OrderedTable() = default;
  explicit OrderedTable(const Compare& compare) : compare_(compare) {}

  // NOLINTBEGIN(*-noexcept-move*,*-move-constructor-init): `other` stays fit for use
  OrderedTable(OrderedTable&& other)
      : tree_(std::exchange(other.tree_, {})), compare_(other.compare_) {}
  OrderedTable& operator=(OrderedTable&& other)
    requires std::is_copy_assignable_v<Compare>
  {
    compare_ = other.compare_;
    tree_ = std::exchange(other.tree_, {});
    return *this;
  }
  // NOLINTEND(*-noexcept-move*,*-move-constructor-init)

  [[nodiscard]] std::size_t size() const noexcept { return tree_.size(); }
  void clear() { tree_ = {}; }

  [[nodiscard]] Compare key_comp() const { return compare_; }
  [[nodiscard]] auto value_comp() const {
    return [compare = compare_](const value_type& left, const value_type& right) {
      return compare(Kind::key_of(left), Kind::key_of(right));
    };
  }

  [[nodiscard]] iterator begin() { return at_node(tree_.outermost(kBefore)); }
  [[nodiscard]] const_iterator begin() const { return at_node(tree_.outermost(kBefore)); }
  [[nodiscard]] iterator end() { return at_node(nullptr); }
  [[nodiscard]] const_iterator end() const { return at_node(nullptr); }
  [[nodiscard]] reverse_iterator rbegin() { return reverse_iterator(end()); }
  [[nodiscard]] const_reverse_iterator rbegin() const { return crbegin(); }
  [[nodiscard]] reverse_iterator rend() { return reverse_iterator(begin()); }
  [[nodiscard]] const_reverse_iterator rend() const { return crend(); }
  [[nodiscard]] const_reverse_iterator crbegin() const { return const_reverse_iterator(end()); }
  [[nodiscard]] const_reverse_iterator crend() const { return const_reverse_iterator(begin()); }

  template <class Query = K>
  [[nodiscard]] iterator lower_bound(const LookUp<Query>& key) {
    return not_before(key).found;
  }
  template <class Query = K>
  [[nodiscard]] const_iterator lower_bound(const LookUp<Query>& key) const {
    return not_before(key).found;
  }
  template <class Query = K>
  [[nodiscard]] iterator upper_bound(const LookUp<Query>& key) {
    return after(key);
  }
  template <class Query = K>
  [[nodiscard]] const_iterator upper_bound(const LookUp<Query>& key) const {
    return after(key);
  }
  template <class Query = K>
  [[nodiscard]] std::pair<iterator, iterator> equal_range(const LookUp<Query>& key) {
    return {not_before(key).found, after(key)};
  }
  template <class Query = K>
  [[nodiscard]] std::pair<const_iterator, const_iterator> equal_range(
      const LookUp<Query>& key) const {
    return {not_before(key).found, after(key)};
  }

  template <HasLess U = K>
  friend auto operator<=>(const OrderedTable& left, const OrderedTable& right) {
    return compare_elements(left, right);
  }

  void visit(Visitor& visitor) const {
    visitor(tree_);
    if constexpr (HasReferences<Compare>) visitor(compare_);
  }

 protected:
  // `parent` and `side` are where a search left the tree.
  struct Place {
    iterator found;
    TreeLinks* parent = nullptr;
    std::size_t side = kBefore;
  };

  template <class Query>
  [[nodiscard]] Place locate(const Query& key) const {
    Place place = not_before(key);
    TreeLinks*& node = place.found.node_;
    if (node != nullptr && compare_(key, key_at(node))) node = nullptr;
    return place;
  }

  template <class... Args>
  iterator add(const Place& place, Args&&... args) {
    auto* node = make<TreeNode<value_type>>(std::in_place, std::forward<Args>(args)...);
    tree_.link(&node->links, place.parent, place.side);
    return at_node(&node->links);
  }

  void remove(const_iterator position) { tree_.unlink(position.node_); }
  static iterator unlock(const_iterator position) { return {position.tree_, position.node_}; }

  template <class Key>
  static Key&& keep(Key&& key) {
    return std::forward<Key>(key);
  }

  [[nodiscard]] OrderedTable empty_copy() const { return OrderedTable(compare_); }

 private:
  static const K& key_at(TreeLinks* node) {
    return Kind::key_of(TreeNode<value_type>::entry_at(node));
  }
  [[nodiscard]] iterator at_node(TreeLinks* node) const { return {&tree_, node}; }

  // Finds the first entry for whose key `is_passed` is false.
  template <class IsPassed>
  [[nodiscard]] Place search(IsPassed is_passed) const {
    Place place{.found = at_node(nullptr)};
    for (TreeLinks* node = tree_.root(); node != nullptr;) {
      // The next node is on its way while the keys are compared, whichever it will be.
      TreeLinks* const earlier = node->child(kBefore);
      TreeLinks* const later = node->child(kAfter);
      __builtin_prefetch(earlier);
      __builtin_prefetch(later);
      place.parent = node;
      place.side = is_passed(key_at(node)) ? kAfter : kBefore;
      if (place.side == kBefore) place.found.node_ = node;
      node = place.side == kBefore ? earlier : later;
    }
    return place;
  }
  template <class Query>
  [[nodiscard]] Place not_before(const Query& key) const {
    return search([&](const K& other) { return compare_(other, key); });
  }
  template <class Query>
  [[nodiscard]] iterator after(const Query& key) const {
    return search([&](const K& other) { return !compare_(key, other); }).found;
  }

  BalancedTree tree_;
  [[no_unique_address]] Compare compare_{};
};

}  // namespace tandem::detail

template <class Entry>
struct tandem::is_movable<tandem::detail::TreeNode<Entry>> : tandem::is_movable<Entry> {};

// Nodes are linked in cycles, which would be slow to order.
template <tandem::detail::DestructorUsesNoMembers Entry>
struct tandem::destructor_is_unordered<tandem::detail::TreeNode<Entry>> : std::true_type {};
