#pragma once

// Frozen files as bytes: a test may change their content, and keep their checksums right.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include "mutator_api/freeze/blocks.h"

namespace tandem::test::shop {

// Runs a function whenever freeze() writes.
class WatchedOutput : public std::stringbuf {
 public:
  explicit WatchedOutput(std::function<bool()> may_write) : may_write_(std::move(may_write)) {}

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    return may_write_() ? std::stringbuf::xsputn(bytes, count) : 0;
  }
  std::function<bool()> may_write_;
};

// A file in this folder.
inline std::string kept_file(const char* name) {
  std::ostringstream bytes;
  bytes << std::ifstream(std::filesystem::path(__FILE__).replace_filename(name)).rdbuf();
  return bytes.str();
}

inline std::string content_of(const std::string& file) {
  std::istringstream in(file);
  std::string content;
  for (const auto& block : detail::frozen::read_blocks(in, SIZE_MAX).blocks) {
    content.append(reinterpret_cast<const char*>(block.data()), block.size());
  }
  return content;
}

inline std::string file_of(const std::string& content, std::uint32_t version = 1) {
  std::ostringstream out;
  detail::frozen::BlockWriter blocks(out, version);
  blocks.put(std::as_bytes(std::span(content)));
  blocks.finish();
  return out.str();
}

}  // namespace tandem::test::shop
