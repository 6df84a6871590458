#pragma once

// Describes the containers by their contents, which go out and in through their public interfaces.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

#include "tandem/concurrent_map.h"
#include "tandem/deque.h"
#include "tandem/detail/frozen_contents.h"
#include "tandem/detail/frozen_value.h"
#include "tandem/function.h"
#include "tandem/hash_map.h"
#include "tandem/ordered_map.h"
#include "tandem/queue.h"
#include "tandem/vector.h"
#include "tandem/versioned_map.h"
#include "tandem/weak_map.h"

namespace tandem::detail {

// One part of an item, on the stack until its container takes it.
template <class T>
class ThawedPart {
 public:
  ThawedPart(ItemSource& source, std::size_t part) : ThawedPart() { source.fill(part, &**this); }
  ThawedPart(const ThawedPart&) = delete;
  ThawedPart& operator=(const ThawedPart&) = delete;
  ~ThawedPart() {
    if constexpr (!std::is_trivially_destructible_v<T>) PrivateAccess::call_destructor(&**this);
  }

  T& operator*() { return memory_.value; }

 private:
  ThawedPart() {
    if constexpr (FrozenAsBytes<T>) {
      std::memset(static_cast<void*>(&memory_), 0, sizeof(T));
    } else {
      PrivateAccess::call_constructor<T>(&memory_);
    }
  }

  Unconstructed<T> memory_;
};

// Each way of filling a container has `list` and `refill`, for its own type.

struct SequenceItems {
  static constexpr bool kListsInPlace = true;  // but for a packed bool, which no one looks ahead to
  static constexpr bool kCompares = false;

  template <class Container>
  static void list(const Container& container, ItemSink& sink) {
    sink.announce(container.size());
    for (const typename Container::value_type& item : container) {
      sink.take(__builtin_addressof(item), nullptr);
    }
  }
  template <class Container>
  static bool refill(Container& container, ItemSource& source) {
    container.clear();
    while (source.next()) {
      if constexpr (std::same_as<typename Container::value_type, bool>) {  // it may be packed
        container.push_back(*ThawedPart<bool>(source, 0));
      } else {
        source.fill(0, __builtin_addressof(container.emplace_back()));
      }
    }
    return true;
  }
};

struct SetItems : SequenceItems {
  static constexpr bool kCompares = true;

  template <class Container>
  static bool refill(Container& set, ItemSource& source) {
    set.clear();
    while (source.next()) {
      ThawedPart<typename Container::value_type> key(source, 0);
      if (!set.insert(std::move(*key)).second) return false;
    }
    return true;
  }
};

template <class K>
struct MapItems {
  static constexpr bool kListsInPlace = true;
  static constexpr bool kCompares = true;

  template <class Container>
  static void list(const Container& map, ItemSink& sink) {
    sink.announce(map.size());
    for (const auto& [key, value] : map) {
      sink.take(__builtin_addressof(key), __builtin_addressof(value));
    }
  }
  template <class Container>
  static bool refill(Container& map, ItemSource& source) {
    map.clear();
    while (source.next()) {
      ThawedPart<K> key(source, 0);
      const auto [entry, is_new] = map.try_emplace(std::move(*key));
      if (!is_new) return false;
      source.fill(1, __builtin_addressof(entry->second));
    }
    return true;
  }
};

// Writers may be at work, so the number of entries is not known beforehand.
template <class K, class V>
struct ConcurrentItems {
  static constexpr bool kCompares = true;

  template <class Container>
  static void list(const Container& map, ItemSink& sink) {
    for (const auto& [key, value] : map) {
      sink.announce(1);
      sink.take(__builtin_addressof(key), __builtin_addressof(value));
    }
  }
  template <class Container>
  static bool refill(Container& map, ItemSource& source) {
    map.clear();
    while (source.next()) {
      ThawedPart<K> key(source, 0);
      ThawedPart<V> value(source, 1);
      if (!insert(map, *key, *value)) return false;
    }
    return true;
  }

 private:
  // An insertion cannot wait for memory, but a reserve can.
  template <class Container>
  static bool insert(Container& map, const K& key, const V& value) {
    const auto attempt = [&] {
      if constexpr (std::same_as<typename Container::Value, V>) {
        return map.insert(key, value);
      } else {
        return map.insert(key, Element<V>::load(value));
      }
    };
    try {
      return attempt();
    } catch (const std::bad_alloc&) {
      constexpr std::size_t kLeafBytes = std::size_t{32} << 10;
      const Scope room(reserve(kLeafBytes + sizeof(K) + sizeof(V)));
      return attempt();
    }
  }
};

// Every key that lives is written. One that nothing else holds dies after the thaw.
template <class Key, class Value>
struct WeakItems {
  static constexpr bool kCompares = false;  // identity needs nothing of the keys

  template <class Container>
  static void list(const Container& map, ItemSink& sink) {
    map.for_each([&](Key* key, Value* value) {
      const std::pair<Member<Key>, Member<Value>> item(key, value);
      sink.announce(1);
      sink.take(&item.first, &item.second);
    });
  }
  template <class Container>
  static bool refill(Container& map, ItemSource& source) {
    constexpr bool kIsVersion = std::same_as<Container, VersionedMap<Key, Value>>;
    if constexpr (!kIsVersion) map.clear();
    while (source.next()) {
      ThawedPart<Member<Key>> key(source, 0);
      ThawedPart<Member<Value>> value(source, 1);
      if (!*key || !*value || map.contains((*key).get())) return false;
      if constexpr (kIsVersion) {
        map.handle_.add_to_only_version((*key).get(), (*value).get());
      } else {
        map.set((*key).get(), (*value).get());
      }
    }
    return true;
  }
};

struct OptionalItems {
  static constexpr bool kCompares = false;

  template <class T>
  static void list(const std::optional<T>& optional, ItemSink& sink) {
    if (!optional) return;
    sink.announce(1);
    sink.take(__builtin_addressof(*optional), nullptr);
  }
  template <class T>
  static bool refill(std::optional<T>& optional, ItemSource& source) {
    optional.reset();
    if (!source.next()) return true;
    source.fill(0, untyped(__builtin_addressof(optional.emplace())));
    return !source.next();
  }
};

// The standard's adaptors show their container and comparator to a derived class.
template <class Adaptor, bool IsHeap = false>
struct AdaptorItems : Adaptor {
  static constexpr bool kCompares = IsHeap;

  static void list(const Adaptor& adaptor, ItemSink& sink) {
    SequenceItems::list(adaptor.*&AdaptorItems::c, sink);
  }
  static bool refill(Adaptor& adaptor, ItemSource& source) {
    auto& items = adaptor.*&AdaptorItems::c;
    SequenceItems::refill(items, source);
    if constexpr (IsHeap) {
      // A heap that is in order stays as it is, so that ties leave as they would have.
      const auto& compare = adaptor.*&AdaptorItems::comp;
      if (!std::is_heap(items.begin(), items.end(), compare)) {
        std::make_heap(items.begin(), items.end(), compare);
      }
    }
    return true;
  }
};

template <class Container, class Items, class... Parts>
void describe_collection(FreezableType& type, std::string_view name) {
  describe_as<Parts...>(type, FrozenKind::collection, name);
  type.collection.list = [](const void* container, ItemSink& sink) {
    Items::list(*static_cast<const Container*>(container), sink);
  };
  type.collection.refill = [](void* container, ItemSource& source) {
    return Items::refill(*static_cast<Container*>(container), source);
  };
  type.collection.compares_items = Items::kCompares;
  type.collection.lists_in_place = requires { requires Items::kListsInPlace; };
  // It is an adaptor's container that a `visit` names.
  if constexpr (requires { typename Container::container_type; }) {
    type.refers_to = {describer<typename Container::container_type>()};
  }
}

template <class T>
struct FrozenValue<Vector<T>> {
  static void describe(FreezableType& type) {
    describe_collection<Vector<T>, SequenceItems, T>(type, "Vector");
    if constexpr (CanBeBytes<T>) type.contents = describe_contents<Vector<T>, T>();
  }
};

template <class T>
struct FrozenValue<Deque<T>> {
  static void describe(FreezableType& type) {
    describe_collection<Deque<T>, SequenceItems, T>(type, "Deque");
  }
};

template <class T, class Ignored>
struct FrozenValue<Queue<T, Ignored>> {
  using Self = Queue<T, Ignored>;
  static void describe(FreezableType& type) {
    describe_collection<Self, AdaptorItems<Self>, T>(type, "Queue");
  }
};

template <class T, class Ignored>
struct FrozenValue<Stack<T, Ignored>> {
  using Self = Stack<T, Ignored>;
  static void describe(FreezableType& type) {
    describe_collection<Self, AdaptorItems<Self>, T>(type, "Stack");
  }
};

template <class T, class Ignored, class Compare>
struct FrozenValue<PriorityQueue<T, Ignored, Compare>> {
  using Self = PriorityQueue<T, Ignored, Compare>;
  static void describe(FreezableType& type) {
    describe_collection<Self, AdaptorItems<Self, true>, T>(type, "PriorityQueue");
  }
};

template <class K, class V, class Hash, class Equal>
struct FrozenValue<HashMap<K, V, Hash, Equal>> {
  using Self = HashMap<K, V, Hash, Equal>;
  static void describe(FreezableType& type) {
    describe_collection<Self, MapItems<K>, K, V>(type, "HashMap");
    if constexpr (CanBeBytes<K> && CanBeBytes<V> && std::is_copy_constructible_v<K>) {
      type.contents = describe_contents<Self, FrozenEntry<K, V>>();
    }
  }
};

template <class K, class Hash, class Equal>
struct FrozenValue<HashSet<K, Hash, Equal>> {
  static void describe(FreezableType& type) {
    describe_collection<HashSet<K, Hash, Equal>, SetItems, K>(type, "HashSet");
  }
};

template <class K, class V, class Compare>
struct FrozenValue<OrderedMap<K, V, Compare>> {
  static void describe(FreezableType& type) {
    describe_collection<OrderedMap<K, V, Compare>, MapItems<K>, K, V>(type, "OrderedMap");
  }
};

template <class K, class Compare>
struct FrozenValue<OrderedSet<K, Compare>> {
  static void describe(FreezableType& type) {
    describe_collection<OrderedSet<K, Compare>, SetItems, K>(type, "OrderedSet");
  }
};

template <class K, class V, class Hash>
struct FrozenValue<ConcurrentMap<K, V, Hash>> {
  static void describe(FreezableType& type) {
    describe_collection<ConcurrentMap<K, V, Hash>, ConcurrentItems<K, V>, K, V>(type,
                                                                                "ConcurrentMap");
  }
};

template <class Key, class Value>
struct FrozenValue<WeakMap<Key, Value>> {
  static void describe(FreezableType& type) {
    describe_collection<WeakMap<Key, Value>, WeakItems<Key, Value>, Member<Key>, Member<Value>>(
        type, "WeakMap");
  }
};

template <class Key, class Value>
struct FrozenValue<VersionedMap<Key, Value>> {
  using Self = VersionedMap<Key, Value>;
  static void describe(FreezableType& type) {
    describe_collection<Self, WeakItems<Key, Value>, Member<Key>, Member<Value>>(type,
                                                                                 "VersionedMap");
    type.allocate = [](std::size_t) -> void* { return make_versioned_map<Key, Value>(); };
  }
};

template <class Signature>
struct FrozenValue<Function<Signature>> {
  static_assert(sizeof(Signature*) == 0,
                "tandem: a Function holds this program's code, and cannot be frozen; leave it out "
                "of kFields, and set it again after thaw()");
  static void describe(FreezableType& /*type*/) {}
};

template <class T>
struct FrozenValue<std::optional<T>> {
  static void describe(FreezableType& type) {
    describe_collection<std::optional<T>, OptionalItems, T>(type, "optional");
  }
};

// The standard's containers are known by their interfaces, which spares every program their
// headers. Those that repeat keys have neither of the last two.
template <class T>
concept StandardContainer = requires { typename T::allocator_type; };
template <class T>
concept StandardSequence = StandardContainer<T> && requires(T& items) { items.emplace_back(); };
template <class T>
concept StandardMap =
    StandardContainer<T> && requires(T& map, typename T::key_type key) { map.try_emplace(key); };
template <class T>
concept StandardSet =
    StandardContainer<T> && requires(T& set, typename T::key_type key) { set.insert(key).second; };

template <class T>
  requires(StandardSequence<T> || StandardMap<T> || StandardSet<T>)
struct FrozenValue<T> {
  using Item = typename T::value_type;
  static_assert(!HasReferences<Item>,
                "tandem: the collector cannot see Members in a standard container; use one of "
                "Tandem's");

  static void describe(FreezableType& type) {
    if constexpr (StandardSequence<T>) {
      describe_collection<T, SequenceItems, Item>(type, "std sequence");
    } else if constexpr (StandardMap<T>) {
      using K = typename T::key_type;
      describe_collection<T, MapItems<K>, K, typename T::mapped_type>(type, "std map");
    } else {
      describe_collection<T, SetItems, Item>(type, "std set");
    }
  }
};

}  // namespace tandem::detail
