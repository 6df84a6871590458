#include "arch/linux/loader.h"

#include <cstring>
#include <filesystem>
#include <span>
#include <string_view>

#include "arch/linux/pages.h"

namespace tandem::detail::arch {
namespace {

using Segment = ElfW(Phdr);

std::span<const Segment> segments_of(const dl_phdr_info& library) {
  return {library.dlpi_phdr, library.dlpi_phnum};
}

// glibc lets go of its lock if `function(const dl_phdr_info&)` throws.
template <class Function>
void for_each_library(Function function) {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* argument) {
        (*static_cast<Function*>(argument))(*library);
        return 0;
      },
      &function);
}

std::string in_hexadecimal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += {kDigits[static_cast<unsigned char>(byte) / 16U],
             kDigits[static_cast<unsigned char>(byte) % 16U]};
  }
  return text;
}

std::string_view contents_of(const dl_phdr_info& library, const Segment& segment) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives numbers
  return {reinterpret_cast<const char*>(library.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

// They hold the sizes of the segments, and as a rule the build id.
std::string_view head_of(const dl_phdr_info& library) {
  for (const Segment& segment : segments_of(library)) {
    if (segment.p_type == PT_LOAD && segment.p_offset == 0) {
      return contents_of(library, segment).substr(0, 1024);
    }
  }
  return {};
}

std::string build_id_of(const dl_phdr_info& library) {
  for (const Segment& segment : segments_of(library)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t unit = segment.p_align == 8 ? 8 : 4;
    const auto padded = [unit](std::size_t bytes) { return (bytes + unit - 1) / unit * unit; };
    std::string_view notes = contents_of(library, segment);
    for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
      std::memcpy(&note, notes.data(), sizeof note);
      const std::size_t contents = padded(sizeof note + note.n_namesz);
      const std::size_t next = padded(contents + note.n_descsz);
      if (next > notes.size()) break;
      if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
        return in_hexadecimal(notes.substr(contents, note.n_descsz));
      }
      notes.remove_prefix(next);
    }
  }
  return {};
}

}  // namespace

std::vector<LoadedCode> loaded_code() {
  std::error_code ignored;  // without /proc, the reader of a report must name the program
  const std::string program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  const std::size_t page = page_bytes();
  std::vector<LoadedCode> code;
  for_each_library([&](const dl_phdr_info& library) {
    for (const Segment& segment : segments_of(library)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      const std::uintptr_t start = library.dlpi_addr + segment.p_vaddr;
      const bool is_program = *library.dlpi_name == '\0';
      code.push_back({.start = start / page * page,
                      .end = (start + segment.p_memsz + page - 1) / page * page,
                      .file_offset = segment.p_offset - (start % page),
                      .load_bias = library.dlpi_addr,
                      .is_program = is_program,
                      .file = is_program ? program : library.dlpi_name,
                      .head = std::string(head_of(library)),
                      .build_id = build_id_of(library)});
    }
  });
  return code;
}

std::string literal_if_loaded(const char* literal) {
  std::string text;
  while_libraries_stay([&] {
    const std::size_t most = loaded_bytes_from(literal);
    if (most != 0) text.assign(literal, strnlen(literal, most));
  });
  return text;
}

}  // namespace tandem::detail::arch
