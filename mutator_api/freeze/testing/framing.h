#pragma once

// Frozen files as bytes: a test may change their content, and keep their checksums right.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "mutator_api/freeze/blocks.h"

namespace tandem::test::shop {

// A file in this folder.
inline std::string kept_file(const char* name) {
  std::ostringstream bytes;
  bytes << std::ifstream(std::filesystem::path(__FILE__).replace_filename(name)).rdbuf();
  return bytes.str();
}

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
