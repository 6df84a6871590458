#pragma once

// How a type tells the collector where its Members are.

#include <type_traits>

#include "tandem/abi/slot_sink.h"
#include "tandem/detail/named_parts.h"
#include "tandem/detail/type_name.h"
#include "tandem/member.h"
#include "tandem/tagged_member.h"
#include "tandem/traceable.h"

namespace tandem {

class Visitor;

namespace detail {

// A TypedSlotSink is told of these, and not of their parts.
template <class T>
inline constexpr bool kIsContainer = false;

template <class T, class Ends>
class Sequence;

}  // namespace detail

// What a type's `void visit(tandem::Visitor&) const` names its references to. That function runs on
// a collector thread, beside mutators, so it may read only Members and fields that never change.
class Visitor {
 public:
  explicit Visitor(detail::SlotSink& sink) : sink_(&sink) {}
  explicit Visitor(detail::TypedSlotSink& sink) : typed_sink_(&sink) {}

  // Takes Members, TaggedMembers, structs that have `visit` or are traceable, and fixed arrays,
  // pairs, tuples and optionals of those.
  template <class... Fields>
  void operator()(const Fields&... fields) {
    (add(fields), ...);
  }

 private:
  template <class, class>
  friend class detail::Sequence;

  // Null unless the path to a leak is being named.
  [[nodiscard]] detail::PartSink* part_sink() const {
    return typed_sink_ == nullptr ? sink_->parts : nullptr;
  }

  template <class T>
  void add(const Member<T>& member) {
    add_slot<T>(member.slot_, detail::SlotKind::member);
  }
  template <class T>
  void add(const TaggedMember<T>& member) {
    add_slot<T>(member.slot_, detail::SlotKind::tagged);
  }
  template <class T>
  void add(const T& field) {
    static_assert(detail::HasReferences<T>,
                  "tandem: a Visitor takes Members, structs that have a public const visit(), and "
                  "fixed arrays, pairs, tuples and optionals of those; a std::vector or a Root is "
                  "none of them");
    if constexpr (detail::kIsContainer<T>) {
      if (typed_sink_ != nullptr) [[unlikely]] {
        typed_sink_->add(&field, detail::SlotKind::container, detail::type_name<T>());
        return;
      }
    }
    if constexpr (detail::HasNamedParts<T>) {
      if (detail::PartSink* parts = part_sink()) [[unlikely]] {
        detail::name_parts(field, *parts);
      }
    }
    if constexpr (detail::TracedFromOutside<T>) {
      traceable<T>::visit(field, *this);
    } else if constexpr (detail::HasVisit<T>) {
      PrivateAccess::call_visit(field, *this);
    } else if constexpr (detail::HasReferences<T>) {
      for (const auto& element : field) add(element);
    }
  }

  // Where `visit` is inlined into its TypeInfo, the test folds away.
  template <class T>
  [[gnu::always_inline]] void add_slot(const detail::Slot& slot, detail::SlotKind kind) {
    if (typed_sink_ == nullptr) [[likely]] {
      sink_->add(slot);
    } else {
      typed_sink_->add(&slot, kind, detail::type_name<std::remove_cv_t<T>>());
    }
  }

  // One of the two is null.
  detail::SlotSink* sink_ = nullptr;
  detail::TypedSlotSink* typed_sink_ = nullptr;
};

}  // namespace tandem
