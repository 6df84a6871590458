#pragma once

// The records of format 2.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "mutator_api/freeze/field_table.h"

namespace tandem::detail::frozen {

// In the thread's only Scope, which it renews and leaves.
void write_field_records(BlockWriter& out, const TypeSet& types, const void* root);

// Throws a ThawError unless the value is whole.
void skip_value(const FileType& type, Cursor& in, std::size_t depth = 0);

// Counts off the items of a collection, which come in runs.
class ItemRuns {
 public:
  // Not to be called again once it has returned false.
  bool next(Cursor& in) {
    if (left_ == 0) left_ = in.take_varint();
    if (left_ == 0) return false;
    --left_;
    return true;
  }

 private:
  std::size_t left_ = 0;
};

// What the file has for a reference of this kind, as a Word.
Word take_reference(FrozenKind kind, Cursor& in);

// The objects that the program will have: those that the root reaches through fields that it knows.
class KeptObjects {
 public:
  struct Record {
    const Plan& plan;
    std::size_t length;
    Cursor content;  // its fixed part, and then its elements
  };

  // Throws a ThawError unless the records are whole, and each reference that will be followed is to
  // an object of its declared type. It needs no Scope.
  KeptObjects(Cursor records, const FileTypes& file, const Plans& plans, const ThawLimits& limits);

  [[nodiscard]] std::size_t size() const { return kept_.size(); }
  [[nodiscard]] Record operator[](std::size_t place) const;
  // For an object of the file that is kept.
  [[nodiscard]] std::size_t place_of(std::size_t number) const { return places_[number] - 1; }

 private:
  struct Kept {
    std::uint32_t number;
    std::uint32_t plan;
  };

  void find_records(std::size_t max_objects);
  void keep(std::size_t number, const Plan& plan);
  void follow(const Plan& plan, Cursor& in);
  void count_item(const Type& collection);
  void follow_steps(const Plan& plan, Cursor& in);
  void check_visit(const Plan& plan, Cursor in);

  const Cursor records_;
  const FileTypes& file_;
  const Plans& plans_;
  std::size_t item_bytes_left_;
  std::deque<std::size_t> starts_;     // of each record
  std::vector<std::uint32_t> places_;  // of each record in `kept_`, plus one; or 0
  std::deque<Kept> kept_;
  ValueBuffer buffer_;
};

// In the thread's only Scope, which it renews. Makes the objects, and returns the first.
Object* build_objects(const KeptObjects& kept, const TypeSet& types);

}  // namespace tandem::detail::frozen
