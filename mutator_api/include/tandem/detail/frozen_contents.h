#pragma once

// A Vector or a HashMap as format 1 has it: an Array of its contents.

#include <cstddef>
#include <stdexcept>
#include <type_traits>

#include "tandem/array.h"
#include "tandem/detail/frozen_value.h"

namespace tandem::detail {

// Plain bytes as they are, and references through the barriers. A container in the value comes to
// share its parts with the original, so only one of the two may be kept.
void copy_shallowly(void* to, const void* from, const FreezableBytes& value);

template <class T>
FreezableBytes freezable_bytes() {
  FreezableBytes value{.bytes = sizeof(T)};
  if constexpr (std::is_class_v<T>) value.clear_padding = check::clear_padding<T>;
  if constexpr (HasReferences<T>) {
    value.visit = [](const void* memory, Visitor& visitor) {
      visitor(*static_cast<const T*>(memory));
    };
  }
  return value;
}

template <class T>
void copy_value(T& to, const T& from) {
  if constexpr (std::is_copy_assignable_v<T> && !HasVisit<T>) {
    to = from;
  } else {
    copy_shallowly(&to, &from, freezable_bytes<T>());
  }
}

template <class K, class V>
struct FrozenEntry {
  void visit(Visitor& visitor) const {
    if constexpr (HasReferences<K>) visitor(key);
    if constexpr (HasReferences<V>) visitor(value);
  }

  K key;
  V value;
};

template <class K, class V>
struct FrozenValue<FrozenEntry<K, V>> {
  static void describe(FreezableType& type) {
    describe_as<K, V>(type, FrozenKind::tuple, "Entry");
    type.described_parts[1].offset = align_up(sizeof(K), alignof(V));
  }
};

// The checked build has not seen how the library came by the container.
template <class Container>
Container& open_container(ContainerPlace place, check::OpenElements& elements) {
  const Header header = header_of(check::obtained(place.owner)).peek();
  if (header.is_large_array()) elements.open(place.owner, place.value, header.type().element_bytes);
  return *reinterpret_cast<Container*>(place.value + place.offset);
}

template <class Container, class Item>
FreezableContents describe_contents() {
  static_assert(sizeof(Container) == 24, "files of format 1 have this size in their layouts");
  constexpr bool kIsMap = requires { typename Container::mapped_type; };
  const auto copy = [](ContainerPlace place) -> void* {
    check::OpenElements elements;
    const Container& container = open_container<Container>(place, elements);
    if (container.empty()) return nullptr;
    Array<Item>* contents = make_array<Item>(container.size());
    const auto items = contents->write();
    Item* item = items.data();
    for (const auto& element : container) {
      if constexpr (kIsMap) {
        copy_value(item->key, element.first);
        copy_value(item->value, element.second);
      } else {
        copy_value(*item, element);
      }
      ++item;
    }
    return contents;
  };
  const auto refill = [](ContainerPlace place, const void* contents) {
    check::OpenElements elements;
    auto& container = open_container<Container>(place, elements);
    const auto items = check::obtained(static_cast<const Array<Item>*>(contents))->read();
    for (const Item& item : items) {
      if constexpr (kIsMap) {
        const auto [entry, is_new] = container.try_emplace(item.key);
        if (!is_new) throw std::invalid_argument("tandem: a frozen HashMap has one key twice");
        copy_value(entry->second, item.value);
      } else {
        copy_value(container.emplace_back(), item);
      }
    }
  };
  return {describer<Array<Item>>(), copy, refill};
}

}  // namespace tandem::detail
