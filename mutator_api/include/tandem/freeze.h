#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <stdexcept>
#include <string>

#include "tandem/detail/describe_freezable.h"
#include "tandem/freezable.h"
#include "tandem/root.h"
#include "tandem/scope.h"

namespace tandem {

// The stream failed, or the graph holds an object that cannot be frozen. What was written by then
// will not thaw.
class FreezeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class ThawError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    truncated,   // the stream ended or failed
    corrupt,     // no freeze() wrote this
    mismatched,  // it has other types, or a newer format
    too_large,   // it is over a limit
  };

  ThawError(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

struct ThawLimits {
  std::size_t max_bytes = std::size_t{1} << 30;  // read from the stream
  std::size_t max_objects = std::size_t{1} << 26;
  // Of all containers' items in format 2. They may be far larger in this program than in the file.
  std::size_t max_item_bytes = std::size_t{1} << 32;
};

namespace detail {

// Both are called in a Scope of their own, which they renew and leave as they go.
void freeze_graph(std::ostream& out, const void* root, DescribeFreezable root_type);
void* thaw_graph(std::istream& in, DescribeFreezable root_type, const ThawLimits& limits);

}  // namespace detail

// Outside a Scope. Writes `root` and all that it reaches, with their sharing and cycles.
template <class T>
void freeze(std::ostream& out, const Root<T>& root) {
  const Scope scope;
  detail::freeze_graph(out, root.get(), detail::describe_freezable<std::remove_cv_t<T>>);
}

// Outside a Scope. Reads what one freeze() of a T wrote, and no more, into new objects. When
// memory is short it waits for the collector.
template <class T>
[[nodiscard]] Root<T> thaw(std::istream& in, const ThawLimits& limits = {},
                           detail::Origin origin = detail::Origin::here()) {
  const Scope scope;
  void* root = detail::thaw_graph(in, detail::describe_freezable<std::remove_cv_t<T>>, limits);
  return {detail::check::obtained(static_cast<T*>(root)), origin};
}

}  // namespace tandem
