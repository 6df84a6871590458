#include "arch/linux/symbols.h"

#include <fstream>

namespace tandem::detail::arch {
namespace {

template <class T>
bool read_next(std::istream& file, T& value) {
  return static_cast<bool>(file.read(reinterpret_cast<char*>(&value), sizeof value));
}

std::istream& at_offset(std::istream& file, std::uint64_t offset) {
  return file.seekg(static_cast<std::streamoff>(offset));
}

// All zero if it cannot be read.
ElfW(Shdr) section_of(std::istream& file, const ElfW(Ehdr) & header, std::size_t index) {
  ElfW(Shdr) section{};
  read_next(at_offset(file, header.e_shoff + (index * sizeof section)), section);
  return section;
}

}  // namespace

void find_function_names(const LoadedCode& code, std::map<std::uintptr_t, std::string>& names) {
  if (names.lower_bound(code.start) == names.lower_bound(code.end)) return;
  // This link leads to the running program even after a deploy has replaced its file.
  std::ifstream file(code.is_program ? "/proc/self/exe" : code.file, std::ios::binary);
  std::string head(code.head.size(), '\0');
  file.read(head.data(), std::ssize(head));
  ElfW(Ehdr) header{};
  if (head != code.head || !read_next(at_offset(file, 0), header)) return;

  std::map<std::uintptr_t, std::uint64_t> name_offsets;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const ElfW(Shdr) table = section_of(file, header, index);
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    const std::uint64_t strings = section_of(file, header, table.sh_link).sh_offset;
    at_offset(file, table.sh_offset);
    ElfW(Sym) symbol{};
    for (auto left = table.sh_size / sizeof symbol; left != 0 && read_next(file, symbol); --left) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      const std::uintptr_t start = code.load_bias + symbol.st_value;
      for (auto entry = names.lower_bound(start);
           entry != names.end() && entry->first < start + symbol.st_size; ++entry) {
        name_offsets[entry->first] = strings + symbol.st_name;
      }
    }
  }
  for (const auto& [address, offset] : name_offsets) {
    std::getline(at_offset(file, offset), names[address], '\0');
  }
}

}  // namespace tandem::detail::arch
