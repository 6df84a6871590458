#include "stress/harness/resident_memory.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace tandem::stress {
namespace {

TEST(ResidentMemory, CountsWhatThreadsKeepAndNotWhatTheyHaveFreed) {
  constexpr std::size_t kBytes = std::size_t{24} << 20;
  const ResidentMemory resident;
  const std::size_t before = resident.bytes();
  for (const std::size_t block_bytes : {kBytes, kBytes / 8, kBytes / 1024}) {
    std::vector<std::vector<char>> blocks(kBytes / block_bytes);
    std::jthread([&] {
      for (std::vector<char>& block : blocks) block.resize(block_bytes, 'x');
    }).join();
    EXPECT_GT(resident.bytes(), before + (kBytes / 2)) << block_bytes;
    blocks.clear();
    EXPECT_LT(resident.bytes(), before + (kBytes / 2)) << block_bytes;
  }
}

}  // namespace
}  // namespace tandem::stress
