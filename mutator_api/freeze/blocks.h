#pragma once

// The outer layer of a frozen file: its header, and its content in checksummed blocks.

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <vector>

#include "mutator_api/freeze/format.h"

namespace tandem::detail::frozen {

// Gathers content in memory. Only the constructor, write_full_blocks() and finish() may block.
class BlockWriter {
 public:
  explicit BlockWriter(std::ostream& out);

  // Room for more content, good until the next call.
  std::span<std::byte> extend(std::size_t bytes);

  void put(std::span<const std::byte> bytes);
  template <class Number>
  void put_as(std::size_t value) {
    const auto number = static_cast<Number>(value);
    put(std::as_bytes(std::span(&number, 1)));
  }

  [[nodiscard]] bool has_full_block() const { return pending_.size() >= kBlockBytes; }
  void write_full_blocks();
  void finish();

 private:
  void write_block(std::span<const std::byte> block);
  void write(std::span<const std::byte> bytes);
  void write_and_sum(std::span<const std::byte> bytes);

  std::ostream& out_;
  std::vector<std::byte> pending_;
  std::uint32_t checksum_ = 0;
};

// A file's content, all of whose checksums were right. Each block but the last is full.
using Blocks = std::vector<std::vector<std::byte>>;

// It takes memory a block at a time, as the bytes arrive.
Blocks read_blocks(std::istream& in, std::size_t max_bytes);

// A place in the content. To go past the end throws a ThawError.
class Cursor {
 public:
  explicit Cursor(const Blocks& blocks)
      : blocks_(&blocks), end_(((blocks.size() - 1) * kBlockBytes) + blocks.back().size()) {}

  [[nodiscard]] std::size_t bytes_left() const { return end_ - at_; }

  void skip(std::size_t count, std::size_t bytes_each = 1);
  void take(std::span<std::byte> bytes);
  template <class Number>
  Number take() {
    Number number = 0;
    take(std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }

 private:
  const Blocks* blocks_;
  std::size_t end_;
  std::size_t at_ = 0;
};

}  // namespace tandem::detail::frozen
