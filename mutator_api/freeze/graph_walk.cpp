#include "mutator_api/freeze/graph_walk.h"

#include <string>

#include "collector/mutators/mutator.h"

namespace tandem::detail::frozen {
namespace {

[[gnu::noinline]] void require_declared_type(Header header, const Type& declared) {
  // A String is one of two types, and a user can make neither but as a String.
  if (!declared.is_string && !is_same_type(header.type(), *declared.info)) {
    throw FreezeError("tandem: a reference to " + std::string(declared.spelling) + " holds a " +
                      std::string(header.type().name) +
                      ", and cannot be frozen; declare it with the object's own type, and make "
                      "one that has a trailing_type with make_with_trailing()");
  }
  if (header.has(Header::kInert)) {
    throw FreezeError("tandem: the graph holds a " + std::string(declared.spelling) +
                      " whose constructor threw, or whose destructor is due, and cannot be "
                      "frozen; unlink it");
  }
}

}  // namespace

void require_described(const Type& type, const ValueLayout& layout, const std::byte* value) {
  if (layout.describes(value)) return;
  throw FreezeError("tandem: the visit() of " + std::string(type.spelling) +
                    " names other Members in one object than in another, so it cannot be frozen "
                    "as bytes; name them all, always");
}

GraphWalk::GraphWalk(BlockWriter& out)
    : out_(out),
      is_in_child_(is_orphaned_by_fork()),
      index_(is_in_child_ ? ObjectIndex::Objects::still : ObjectIndex::Objects::moving) {}

std::size_t GraphWalk::number_of(const void* reference, const Type& declared,
                                 std::size_t type_number) {
  Object* object = object_of(reference);
  const Header header = header_of(object).peek();
  if (&header.type() != declared.info || header.has(Header::kInert)) {
    require_declared_type(header, declared);
  }
  const std::size_t number = index_.number_of(object);
  if (number == types_.size()) types_.push_back(static_cast<std::uint32_t>(type_number));
  return number;
}

void GraphWalk::write_blocks() {
  if (is_in_child_) return out_.write_full_blocks();
  const Unscoped blocking;
  out_.write_full_blocks();
  index_.make_room(kBlockBytes);  // each new object takes a byte of the next block
}

}  // namespace tandem::detail::frozen
