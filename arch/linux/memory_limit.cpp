#include "arch/linux/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

#include "arch/linux/pages.h"

namespace tandem::detail::arch {
namespace {

// Every ancestor counts, and in a container only the mount's top directory may exist.
std::size_t tightest_limit(std::filesystem::path directory, const std::filesystem::path& group,
                           const char* file) {
  const auto read = [&] {
    std::size_t limit = 0;
    return std::ifstream(directory / file) >> limit ? limit : SIZE_MAX;  // v2 writes "max"
  };
  std::size_t limit = read();
  for (const auto& name : group.relative_path()) {
    directory /= name;
    limit = std::min(limit, read());
  }
  return limit;
}

}  // namespace

std::size_t cgroup_memory_limit(const std::filesystem::path& root) {
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::size_t limit = SIZE_MAX;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty()) {
      limit = std::min(limit, tightest_limit(mount, group, "memory.max"));
    } else if (("," + controllers + ",").find(",memory,") != std::string::npos) {
      limit = std::min(limit, tightest_limit(mount / "memory", group, "memory.limit_in_bytes"));
    }
  }
  return limit;
}

std::size_t address_space_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur;
}

std::size_t physical_memory() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_bytes();
}

}  // namespace tandem::detail::arch
