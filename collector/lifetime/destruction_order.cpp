#include "collector/lifetime/destruction_order.h"

#include <algorithm>
#include <new>
#include <utility>

#include "collector/heap/cell_tables.h"
#include "collector/workers/cpu_budget.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kFirstStackEntries = 256;
// With the slack of stacks that double, and of edges.
constexpr std::size_t kScratchBytesPerNode = 256;

// A dead object is unbuilt if its constructor threw outside a Scope, while the Heap was ending.
bool awaits_destructor(Header header) {
  return header.type().destroy != nullptr && !header.has(Header::kInert) &&
         !header.has(Header::kUnbuilt);
}

}  // namespace

DestructionOrder::DestructionOrder(const RegionTable& table, Marker& marker, Scratch& scratch,
                                   Families& families)
    : map_(table.map()),
      marker_(marker),
      scratch_(scratch),
      families_(families),
      most_unfolded_(scratch.limit() / kScratchBytesPerNode),
      open_(&scratch),
      buckets_(kFirstStackEntries, kNowhere, &scratch),
      path_(&scratch),
      edges_(&scratch) {
  open_.reserve(kFirstStackEntries);
  path_.reserve(kFirstStackEntries);
  edges_.reserve(kFirstStackEntries);
}

[[gnu::flatten, gnu::noinline]] void DestructionOrder::add(Object* root) {
  give_way_after(1);
  root_ = root;
  enter(root);
  if (!path_.empty()) search_on();
}

[[gnu::flatten, gnu::noinline]] void DestructionOrder::search_on() {
  while (!path_.empty()) {
    give_way_after(1);
    if (edges_.size() == path_.back().first_edge) {
      leave();
      continue;
    }
    const Edge edge = edges_.back();
    edges_.pop_back();
    follow(edge);
    const bool may_fold =
        folded_root_ == nullptr ? open_.size() > most_unfolded_ : folded_root_ == root_;
    if (may_fold && open_[path_.back().node].lowest == 0) fold_into_root();
  }
}

void DestructionOrder::follow(Edge edge) {
  if (has_spared_ && is_marked(edge.object)) return;
  lowest_ = kNowhere;
  if (edge.first_element != 0) {
    list_plain_edges(edge);
  } else if (header_of(edge.object).peek().has(Header::kSeen)) {
    lowest_ = lowest_through(edge.object);
  } else if (has_room_for_node() || make_room_for_node()) {
    enter(edge.object);
    return;
  } else {
    spare(edge.object);
    mark_spared();
  }
  Position& lowest = open_[path_.back().node].lowest;
  lowest = std::min(lowest, lowest_);
}

// There is room for its node.
void DestructionOrder::enter(Object* object) {
  const ObjectView view(object);
  const Header header = view.header().with(Header::kSeen).without(Header::kFolded);
  header_of(object).poke(header);
  const Frame frame{.node = static_cast<Position>(open_.size()),
                    .first_edge = static_cast<Position>(edges_.size())};
  lowest_ = frame.node;
  if (awaits_destructor(header)) {
    listed_ = object;
    record_.emplace(object, view.type()).reset();
    view.visit(*this);
    end_listing(frame.first_edge);
  } else {
    list_plain_edges({.object = object, .first_element = 0});
  }
  // Most objects lead to nothing that is open or new, and never get a node.
  if (lowest_ == frame.node && edges_.size() == frame.first_edge) {
    prepend(object, order_.first.front());
  } else {
    push_open(object, lowest_);
    path_.push_back(frame);
  }
}

void DestructionOrder::leave() {
  const Position node = path_.back().node;
  path_.pop_back();
  if (const Position lowest = open_[node].lowest; lowest != node) {
    Position& of_parent = open_[path_.back().node].lowest;
    of_parent = std::min(of_parent, lowest);
    return;
  }
  // A whole cycle, and all that it owns is listed already.
  const Object* after_cycle = order_.first.front();
  while (open_.size() > node + 1) prepend(pop_open(), after_cycle);
  if (node == 0 && folded_.size != 0) {
    for_each_dying(std::exchange(folded_, {}).first,
                   [&](Object* object) { prepend(object, after_cycle); });
  }
  prepend(pop_open(), after_cycle);
}

void DestructionOrder::prepend(Object* object, const Object* after_cycle) {
  const Header header = header_of(object).peek();
  if (!awaits_destructor(header)) return;
  const DyingRecord record(object, header.type());
  header_of(object).poke(header.with(Header::kInert));
  if (header.type().destructor_kind == DestructorKind::unordered) {
    // It has an owner, so it must not be taken for one of those that have none.
    CellTables::around(object).make_ordered(object);
  }
  if (order_.first.front() != after_cycle) record.set(DyingRecord::kCycleGoesOn);
  order_.push_front(object, record);
}

// For an object with no destructor to run. A large array gives one piece at a time, and there is
// room for the edge that stands for its rest.
[[gnu::noinline]] void DestructionOrder::list_plain_edges(Edge from) {
  const ObjectView view(from.object);
  listed_ = from.object;
  record_.reset();
  std::size_t first_edge = edges_.size();
  if (WeakCell* cell = view.weak_cell()) {
    const Object* target = marker_.heal(cell->target);
    if (target != nullptr && !is_marked(target)) cell->clear();
    SlotSink::add(cell->dependent);
  } else if (view.large_array() != nullptr) {
    const std::size_t end =
        std::min(view.element_count(), from.first_element + view.elements_in_piece());
    if (end < view.element_count()) {
      edges_.push_back({.object = from.object, .first_element = end});
      ++first_edge;
    }
    view.visit_elements({from.first_element, end - from.first_element}, *this);
    cpu_budget.keep();
  } else {
    view.visit(*this);
  }
  end_listing(first_edge);
}

// Edges are taken from the back, and the walk goes in the order of `visit`.
void DestructionOrder::end_listing(std::size_t first_edge) {
  flush();
  if (edges_.size() > first_edge + 1) std::ranges::reverse(std::span(edges_).subspan(first_edge));
  if (has_shaded_) mark_spared();
}

// Lowers `lowest_` by the edges that lead to open nodes, and pushes those that lead to new objects.
[[gnu::flatten]] void DestructionOrder::consume(std::span<const Slot* const> slots) {
  // The misses on the objects overlap, which the branches below would prevent.
  for (const Slot* slot : slots) {
    const auto address = static_cast<std::uintptr_t>(slot->peek());
    if (address != 0) __builtin_prefetch(pointer_at<void>(address - kHeaderBytes), 1);
  }
  for (const Slot* slot : slots) {
    if (record_ && record_->covers(*slot)) record_->add_slot(*slot);
    Object* object = marker_.heal(*slot);
    if (object == nullptr || is_marked(object)) continue;
    __builtin_prefetch(pointer_at<void>(address_of(object) + arch::kCacheLineBytes), 1);
    prefetch_beyond(object);
    const ObjectView view(object);
    const bool is_seen = view.header().has(Header::kSeen);
    if (!is_seen && !awaits_destructor(view.header())) {
      if (record_) record_->set(DyingRecord::kOwnsPlainData);
      has_plain_data_ = true;
      // It has no part in the order unless it leads further.
      if (!view.has_strong_slots() && view.weak_cell() == nullptr) continue;
    }
    families_.join(listed_, object);
    if (is_seen) {
      if (lowest_ != 0) lowest_ = std::min(lowest_, lowest_through(object));
    } else if (make_room(edges_)) {
      edges_.push_back({.object = object, .first_element = 0});
    } else {
      spare(object);
    }
  }
}

[[gnu::noinline]] void DestructionOrder::spare(Object* object) {
  marker_.shade(object);
  has_spared_ = has_shaded_ = true;
}

// If this marks the root, then the spared objects lead back to it, and so does every open node.
// These are a part of a cycle that nothing spared owns, and finish() lets them go first. Without
// that, a cycle that is too large for the scratch would never be destroyed.
[[gnu::noinline]] void DestructionOrder::mark_spared() {
  marker_.drain();
  has_shaded_ = false;
  spared_root_ = is_marked(root_) ? root_ : nullptr;
  if (spared_root_ != nullptr) lowest_ = 0;
}

// The node that the search is at reaches the root, so every open node is in the root's cycle. A
// flag can then say so in place of the node, and a huge cycle needs little scratch. The flags are
// not cleared, so only one search in a collection may do this.
[[gnu::noinline]] void DestructionOrder::fold_into_root() {
  folded_root_ = root_;
  for (const Node& node : std::span(open_).subspan(1)) {
    HeaderWord& header = header_of(node.object);
    header.poke(header.peek().with(Header::kFolded));
    if (awaits_destructor(header.peek())) folded_.push_front(node.object, DyingRecord(node.object));
    give_way_after(1);
  }
  while (open_.size() > 1) pop_open();
  path_.shorten_to(1);
}

DyingList DestructionOrder::finish() {
  if (!has_spared_) return order_;
  // The searches have passed over the edges that lead to marked objects.
  if (spared_root_ != nullptr) families_.forget();
  DyingList unspared;
  bool is_in_split_cycle = false;
  for_each_dying(order_.first, [&](Object* object) {
    if (object == spared_root_ || is_in_split_cycle) {
      const DyingRecord record(object);
      is_in_split_cycle = record.has(DyingRecord::kCycleGoesOn);
      record.set(DyingRecord::kKeepsMembers);
    } else if (is_marked(object)) {
      header_of(object).poke(header_of(object).peek().without(Header::kInert));
      return;
    }
    unspared.push_back(object);
  });
  return unspared;
}

// What an edge to an object that has been seen makes of its owner's `lowest`.
DestructionOrder::Position DestructionOrder::lowest_through(const Object* seen) {
  if (open_.empty()) return kNowhere;
  if (folded_root_ == root_ && header_of(seen).peek().has(Header::kFolded)) return 0;
  Position at = bucket_of(seen);
  while (at != kNowhere && open_[at].object != seen) at = open_[at].next_in_bucket;
  return at == kNowhere ? kNowhere : open_[at].lowest;
}

// Neighbours in the heap get neighbouring buckets, which spares the cache. The shifted terms spread
// objects whose distance is a power of two.
DestructionOrder::Position& DestructionOrder::bucket_of(const Object* object) {
  const std::size_t at = address_of(object) / kGranuleBytes;
  return buckets_[(at + (at >> 7) + (at >> 14) + (at >> 21)) & (buckets_.size() - 1)];
}

void DestructionOrder::push_open(Object* object, Position lowest) {
  const Position older = std::exchange(bucket_of(object), static_cast<Position>(open_.size()));
  open_.push_back({.object = object, .lowest = lowest, .next_in_bucket = older});
}

Object* DestructionOrder::pop_open() {
  give_way_after(1);
  const Node node = open_.back();
  open_.pop_back();
  bucket_of(node.object) = node.next_in_bucket;
  return node.object;
}

bool DestructionOrder::has_room_for_node() const {
  return open_.size() < std::min(open_.capacity(), buckets_.size()) &&
         path_.size() < path_.capacity() && edges_.size() < edges_.capacity();
}

[[gnu::noinline]] bool DestructionOrder::make_room_for_node() {
  if (!make_room(open_) || !make_room(path_) || !make_room(edges_)) return false;
  if (open_.size() < buckets_.size()) return true;
  if (!borrow([&] { buckets_ = {2 * buckets_.size(), kNowhere, &scratch_}; })) return false;
  for (Position at = 0; at < open_.size(); ++at) {
    open_[at].next_in_bucket = std::exchange(bucket_of(open_[at].object), at);
    give_way_after(1);
  }
  return true;
}

template <class T>
bool DestructionOrder::make_room(ScratchList<T>& stack) {
  return stack.size() < stack.capacity() ||
         (stack.size() < kNowhere / 2 && borrow([&] { stack.reserve(2 * stack.size()); }));
}

// Returns false if `grow` was refused its memory. After one refusal it does not ask again.
template <class Function>
[[gnu::noinline]] bool DestructionOrder::borrow(Function grow) {
  try {
    if (!is_out_of_scratch_) grow();
  } catch (const std::bad_alloc&) {
    is_out_of_scratch_ = true;
  }
  return !is_out_of_scratch_;
}

}  // namespace tandem::detail
