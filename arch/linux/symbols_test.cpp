#include "arch/linux/symbols.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <string>

namespace tandem::detail::arch {
namespace {

[[gnu::noinline]] std::uintptr_t address_in_caller() {
  return reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) - 1;
}

TEST(Symbols, ComeOnlyFromTheFileThatWasLoaded) {
  const std::uintptr_t here = address_in_caller();
  const auto name_in = [here](const LoadedCode& code) {
    std::map<std::uintptr_t, std::string> names{{here, ""}};
    find_function_names(code, names);
    return names[here];
  };
  const LoadedCode program = loaded_code().front();
  EXPECT_NE(name_in(program).find("ComeOnlyFromTheFileThatWasLoaded"), std::string::npos);

  LoadedCode replaced = program;
  ++replaced.head.back();
  EXPECT_EQ(name_in(replaced), "");

  LoadedCode removed = program;
  removed.is_program = false;
  removed.file += ".gone";
  EXPECT_EQ(name_in(removed), "");
}

}  // namespace
}  // namespace tandem::detail::arch
