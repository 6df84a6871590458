#pragma once

#include <string_view>

namespace tandem::detail {

// The compiler's own spelling, from "... [with T = Order; ...]" or "... [T = Order]".
template <class T>
consteval std::string_view type_name() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view rest = signature.substr(signature.find("T = ") + 4);
  return rest.substr(0,
                     rest.find(';') != std::string_view::npos ? rest.find(';') : rest.size() - 1);
}

// The types of two unnamed namespaces are spelled alike, and no library shares them.
constexpr bool is_private_name(std::string_view name) {
  return name.find("{anonymous}") != std::string_view::npos ||
         name.find("(anonymous ") != std::string_view::npos;
}

}  // namespace tandem::detail
