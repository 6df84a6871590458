#pragma once

// The type table of format 2, and how a file's types are matched with the program's.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "mutator_api/freeze/blocks.h"
#include "mutator_api/freeze/types.h"

namespace tandem::detail::frozen {

void write_field_table(BlockWriter& out, const TypeSet& types);

struct FileType {
  struct Part {
    std::string name;
    const FileType* type;
  };

  FrozenKind kind = FrozenKind::tuple;
  std::string name;
  std::size_t size = 0;
  std::vector<Part> parts;
  const FileType* element = nullptr;
};

// Its entries point to each other, so it is moved and never copied. Each is well formed.
using FileTypes = std::vector<FileType>;
FileTypes read_field_table(Cursor& in);

// thaw() goes through the objects three times, and fills each value in one of them.
enum Pass : std::uint8_t {
  kPlain = 1,    // as an object is made, before any `visit` can read it
  kLinks = 2,    // once all have been made
  kOrdered = 4,  // containers that may hash or compare other objects, which must be whole by then
  kEveryPass = kPlain | kLinks | kOrdered,
};

// How to read a value of one of the file's types as one of the program's.
struct Plan {
  struct Step {
    const FileType* from;
    const Plan* plan;  // null if the program has no use for it
    std::size_t offset;
  };

  const FileType& from;
  Type& to;
  std::uint32_t number;
  std::vector<Step> steps{};  // one for each part in the file
  const Plan* element = nullptr;
  ListedBytes listed{};       // what to take of bytes that were frozen before `to` had kFields
  unsigned passes = 0;        // in which it has something to fill
  bool has_defaults = false;  // zeroes will not do for it
};

// The first is the root's. Throws a ThawError that names the first change that it must refuse.
using Plans = std::deque<Plan>;
Plans match_types(const FileTypes& file, TypeSet& types);

}  // namespace tandem::detail::frozen
