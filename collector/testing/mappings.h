#pragma once

// What the kernel says of this process's mappings.

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::test {

struct KernelMapping {
  // Such as "hg", for advice to take huge pages. proc(5) lists them under VmFlags.
  [[nodiscard]] bool has_flag(std::string_view flag) const {
    return flags.find(flag) != std::string::npos;
  }

  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  std::string flags;
};

inline std::vector<KernelMapping> kernel_mappings() {
  constexpr std::string_view kFlagsField = "VmFlags:";
  std::vector<KernelMapping> mappings;
  std::ifstream file("/proc/self/smaps");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(kFlagsField)) {
      mappings.back().flags = line.substr(kFlagsField.size());
    } else if (const std::size_t dash = line.find('-'); dash < line.find(' ')) {
      mappings.push_back(
          {std::stoul(line, nullptr, 16), std::stoul(line.substr(dash + 1), nullptr, 16), {}});
    }
  }
  return mappings;
}

}  // namespace tandem::test
