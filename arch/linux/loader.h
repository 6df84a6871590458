#pragma once

// What the dynamic loader has mapped, for reports. Plug-ins come and go, so all of this takes the
// loader's lock.

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tandem::detail::arch {

// Calls `function()` under the lock that dlclose() takes to unmap a library.
template <class Function>
void while_libraries_stay(Function function) {
  dl_iterate_phdr(
      [](dl_phdr_info* /*library*/, std::size_t /*size*/, void* argument) {
        (*static_cast<Function*>(argument))();
        return 1;  // once is enough
      },
      &function);
}

// How much can be read from `address` on, if it is in the program or in a loaded library; else 0.
inline std::size_t loaded_bytes_from(const void* address) {
  struct Search {
    std::uintptr_t address;
    std::size_t bytes;
  } result{reinterpret_cast<std::uintptr_t>(address), 0};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* argument) {
        Search& search = *static_cast<Search*>(argument);
        for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          const std::size_t offset = search.address - (library->dlpi_addr + segment.p_vaddr);
          if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
              offset < segment.p_memsz) {
            search.bytes = segment.p_memsz - offset;
          }
        }
        return search.bytes != 0 ? 1 : 0;
      },
      &result);
  return result.bytes;
}

// An executable segment, in whole pages.
struct LoadedCode {
  std::uintptr_t start;
  std::uintptr_t end;
  std::uintptr_t file_offset;
  std::uintptr_t load_bias;  // what the loader has added to the file's addresses
  bool is_program;
  std::string file;
  std::string head;      // the file's first bytes, which tell it from another build
  std::string build_id;  // in hexadecimal; empty if the file has none
};

// The program's comes first.
std::vector<LoadedCode> loaded_code();

// A string literal of the program or of a library. Empty if nothing is loaded there any more.
std::string literal_if_loaded(const char* literal);

}  // namespace tandem::detail::arch
