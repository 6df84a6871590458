#include <zlib.h>

#include <ostream>

#include "mutator_api/freeze/blocks.h"

namespace tandem::detail::frozen {
namespace {

void require_good_output(const std::ostream& out) {
  if (out) return;
  throw FreezeError(
      "tandem: freeze() could not write to its stream; see that it is open and has room");
}

}  // namespace

BlockWriter::BlockWriter(std::ostream& out, std::uint32_t version) : out_(out) {
  write_and_sum(std::as_bytes(std::span(kMagic)));
  write_and_sum(std::as_bytes(std::span(&version, 1)));
}

void BlockWriter::write_full_blocks() {
  if (!has_full_block()) return;
  std::span<const std::byte> rest(buffer_.data(), pending_);
  for (; rest.size() >= kBlockBytes; rest = rest.subspan(kBlockBytes)) {
    write_block(rest.first(kBlockBytes));
  }
  std::ranges::copy(rest, buffer_.begin());
  pending_ = rest.size();
}

void BlockWriter::finish() {
  write_full_blocks();
  write_block({buffer_.data(), pending_});
  require_good_output(out_.flush());
}

void BlockWriter::write_block(std::span<const std::byte> block) {
  const auto size = static_cast<std::uint32_t>(block.size());
  write_and_sum(std::as_bytes(std::span(&size, 1)));
  if (!block.empty()) write_and_sum(block);
  write(std::as_bytes(std::span(&checksum_, 1)));
}

void BlockWriter::write(std::span<const std::byte> bytes) {
  require_good_output(out_.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes)));
}

void BlockWriter::write_and_sum(std::span<const std::byte> bytes) {
  checksum_ = static_cast<std::uint32_t>(
      crc32_z(checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  write(bytes);
}

}  // namespace tandem::detail::frozen
