#pragma once

// Lets a test change a file's content, and keep its checksums right.

#include <cstdint>
#include <sstream>
#include <string>

#include "mutator_api/freeze/blocks.h"

namespace tandem::test::shop {

inline std::string content_of(const std::string& file) {
  std::istringstream in(file);
  std::string content;
  for (const auto& block : detail::frozen::read_blocks(in, SIZE_MAX)) {
    content.append(reinterpret_cast<const char*>(block.data()), block.size());
  }
  return content;
}

inline std::string file_of(const std::string& content) {
  std::ostringstream out;
  detail::frozen::BlockWriter blocks(out);
  blocks.put(std::as_bytes(std::span(content)));
  blocks.finish();
  return out.str();
}

}  // namespace tandem::test::shop
