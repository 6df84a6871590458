#pragma once

// The outer layer of a frozen file: its header, and its content in checksummed blocks.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "mutator_api/freeze/format.h"

namespace tandem::detail::frozen {

// Gathers content in memory. Only the constructor, write_full_blocks() and finish() may block.
class BlockWriter {
 public:
  BlockWriter(std::ostream& out, std::uint32_t version);

  // Room for more content, good until the next call.
  std::span<std::byte> extend(std::size_t bytes) {
    if (buffer_.size() - pending_ < bytes + kSpareBytes) [[unlikely]] {
      buffer_.resize(2 * (pending_ + bytes + kSpareBytes));
    }
    const std::span<std::byte> room(buffer_.data() + pending_, bytes);
    pending_ += bytes;
    return room;
  }

  void put(std::span<const std::byte> bytes) {
    std::ranges::copy(bytes, extend(bytes.size()).begin());
  }
  // The low `bytes` of `number`.
  void put_number(std::uint64_t number, std::size_t bytes) {
    std::memcpy(extend(bytes).data(), &number, sizeof(number));
  }
  template <class Number>
  void put_as(std::size_t value) {
    put_number(value, sizeof(Number));
  }
  void put_varint(std::uint64_t number) {
    std::byte* next = extend(0).data();
    for (; number >= 0x80; number >>= 7) *next++ = static_cast<std::byte>(number | 0x80);
    *next++ = static_cast<std::byte>(number);
    pending_ = static_cast<std::size_t>(next - buffer_.data());
  }

  [[nodiscard]] bool has_full_block() const { return pending_ >= kBlockBytes; }
  void write_full_blocks();
  void finish();

 private:
  static constexpr std::size_t kSpareBytes = 16;  // after the content, for any one number

  void write_block(std::span<const std::byte> block);
  void write(std::span<const std::byte> bytes);
  void write_and_sum(std::span<const std::byte> bytes);

  std::ostream& out_;
  std::vector<std::byte> buffer_;
  std::size_t pending_ = 0;
  std::uint32_t checksum_ = 0;
};

// A file's content, all of whose checksums were right. Each block but the last is full.
using Blocks = std::vector<std::vector<std::byte>>;

struct Content {
  std::uint32_t version;
  Blocks blocks;
};

// It takes memory a block at a time, as the bytes arrive.
Content read_blocks(std::istream& in, std::size_t max_bytes);

// A place in the content. To go past the end throws a ThawError.
class Cursor {
 public:
  explicit Cursor(const Blocks& blocks)
      : blocks_(&blocks), end_(((blocks.size() - 1) * kBlockBytes) + blocks.back().size()) {}

  [[nodiscard]] std::size_t position() const { return at_; }
  [[nodiscard]] std::size_t bytes_left() const { return end_ - at_; }
  // `position` is one that this content has had.
  [[nodiscard]] Cursor at(std::size_t position) const {
    Cursor other = *this;
    other.at_ = position;
    return other;
  }

  void skip(std::size_t count, std::size_t bytes_each = 1) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > bytes_left()) [[unlikely]] {
      throw_past_end();
    }
    at_ += bytes;
  }

  void take(std::span<std::byte> bytes);
  template <class Number>
  Number take() {
    Number number = 0;
    if (bytes_left() >= sizeof(number) && (at_ % kBlockBytes) + sizeof(number) <= kBlockBytes) {
      std::memcpy(&number, &(*blocks_)[at_ / kBlockBytes][at_ % kBlockBytes], sizeof(number));
      at_ += sizeof(number);
    } else {
      take(std::as_writable_bytes(std::span(&number, 1)));
    }
    return number;
  }
  std::uint64_t take_varint();
  // A name of that length, which may be 0.
  std::string take_name(std::size_t length);

 private:
  [[noreturn]] static void throw_past_end();

  const Blocks* blocks_;
  std::size_t end_;
  std::size_t at_ = 0;
};

}  // namespace tandem::detail::frozen
