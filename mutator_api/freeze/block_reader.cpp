#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <istream>

#include "mutator_api/freeze/blocks.h"

namespace tandem::detail::frozen {
namespace {

// A stream, with a limit and the checksum of what has been read.
class SummedInput {
 public:
  SummedInput(std::istream& in, std::size_t max_bytes) : in_(in), max_bytes_(max_bytes) {}

  void read(std::span<std::byte> bytes) {
    if (bytes.empty()) return;  // for which zlib would start the sum again
    read_unsummed(bytes);
    checksum_ = static_cast<std::uint32_t>(
        crc32_z(checksum_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
  }

  std::uint32_t read_number() {
    std::uint32_t number = 0;
    read(std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }

  void verify_checksum() {
    std::uint32_t stated = 0;
    read_unsummed(std::as_writable_bytes(std::span(&stated, 1)));
    if (stated == checksum_) return;
    throw_corrupt("the checksum of the block that ends at byte " + std::to_string(bytes_read_) +
                  " is wrong");
  }

 private:
  void read_unsummed(std::span<std::byte> bytes) {
    if (bytes.size() > max_bytes_ - bytes_read_) {
      throw ThawError(ThawError::Cause::too_large,
                      "tandem: the frozen graph is longer than " + std::to_string(max_bytes_) +
                          " bytes; raise ThawLimits::max_bytes if you trust it");
    }
    const bool is_whole =
        static_cast<bool>(in_.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)));
    bytes_read_ += static_cast<std::size_t>(in_.gcount());
    if (is_whole) return;
    throw ThawError(ThawError::Cause::truncated,
                    "tandem: the frozen graph is cut short: its stream ended or failed after " +
                        std::to_string(bytes_read_) + " bytes; see that it is open and complete");
  }

  std::istream& in_;
  const std::size_t max_bytes_;
  std::size_t bytes_read_ = 0;
  std::uint32_t checksum_ = 0;
};

// Returns the version.
std::uint32_t read_file_header(SummedInput& input) {
  std::array<char, kMagic.size()> magic{};
  input.read(std::as_writable_bytes(std::span(magic)));
  if (!std::ranges::equal(magic, kMagic)) {
    throw ThawError(ThawError::Cause::corrupt,
                    "tandem: the stream does not start with a frozen graph; give thaw() what "
                    "freeze() wrote");
  }
  const std::uint32_t version = input.read_number();
  if (version == 0 || version > kNewestVersion) {
    throw ThawError(ThawError::Cause::mismatched,
                    "tandem: the frozen graph has format version " + std::to_string(version) +
                        ", and this Tandem reads up to " + std::to_string(kNewestVersion) +
                        "; thaw it with the Tandem that froze it");
  }
  return version;
}

}  // namespace

Content read_blocks(std::istream& in, std::size_t max_bytes) {
  SummedInput input(in, max_bytes);
  const std::uint32_t version = read_file_header(input);
  Blocks blocks;
  do {
    const std::uint32_t size = input.read_number();
    if (size > kBlockBytes) throw_corrupt("a block claims " + std::to_string(size) + " bytes");
    input.read(blocks.emplace_back(size));
    input.verify_checksum();
  } while (blocks.back().size() == kBlockBytes);
  return {version, std::move(blocks)};
}

void Cursor::throw_past_end() { throw_corrupt("a record runs past its end"); }

std::uint64_t Cursor::take_varint() {
  std::uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const std::uint64_t byte = take<std::uint8_t>();
    if (shift == 63 && byte > 1) throw_corrupt("a number has more than 64 bits");
    number |= (byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
}

std::string Cursor::take_name(std::size_t length) {
  if (length > kMaxNameBytes) throw_corrupt("a name in its table is too long");
  std::string name(length, '\0');
  take(std::as_writable_bytes(std::span(name)));
  if (length != 0 && !is_frozen_name(name)) throw_corrupt("a name in its table is not text");
  return name;
}

void Cursor::take(std::span<std::byte> bytes) {
  std::size_t from = at_;
  skip(bytes.size());
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), kBlockBytes - (from % kBlockBytes));
    std::memcpy(bytes.data(), (*blocks_)[from / kBlockBytes].data() + (from % kBlockBytes), count);
    from += count;
    bytes = bytes.subspan(count);
  }
}

}  // namespace tandem::detail::frozen
