#pragma once

#include <memory>
#include <utility>

#include "latency/workloads/common.h"

namespace tandem::latency {

// A chained hash table with skewed keys, and a second index that is built bit by bit and dropped
// whole.
template <class M>
class Cache {
 public:
  Cache(Sequence& sequence, unsigned halvings)
      : sequence_(sequence),
        entries_(kEntries >> halvings),
        table_bits_(kTableBits - halvings),
        index_bits_(kIndexBits - halvings) {
    create_array<M, Entry>(table_, Word{1} << table_bits_);
    create_array<M, Entry>(building_, index_size());
    in_short_scopes<M>(entries_, [&](Word key) {
      Entry* entry = push(table_, hash(key, table_bits_), key);
      entry->value = make_value();
    });
    in_short_scopes<M>(entries_, [&](Word) { grow_index(); });
  }

  void run(Word i) {
    const Word key = sequence_.below(1 + sequence_.below(1 + sequence_.below(entries_)));
    Entry* entry = M::get(table_.get(), hash(key, table_bits_));
    while (entry->key != key) entry = entry->next.get();
    if (sequence_.below(10) == 0) {
      entry->value = make_value();
    } else {
      sequence_.mix(M::word(entry->value.get(), i % 8));
    }
    if (i % kOperationsPerGrowth == 0) grow_index();
  }

  // Any this many operations in a row drop the index once.
  [[nodiscard]] Word period() const { return kOperationsPerGrowth * entries_; }

 private:
  static constexpr Word kEntries = 1'000'000;
  static constexpr Word kOperationsPerGrowth = 4;
  static constexpr unsigned kTableBits = 20;
  static constexpr unsigned kIndexBits = 16;

  struct Entry {
    typename M::template Field<Entry> next;
    typename M::template Field<typename M::Words> value;
    Word key = 0;

    void visit(typename M::Visitor& visitor) const { visitor(next, value); }
  };
  using Table = ArrayRoot<M, Entry>;

  static Word hash(Word key, unsigned bits) { return (key * kGolden) >> (64 - bits); }

  static Entry* push(const Table& table, Word bucket, Word key) {
    auto* buckets = table.get();
    auto owned = M::template make<Entry>();
    Entry* entry = std::to_address(owned);
    entry->key = key;
    entry->next = M::take(buckets, bucket);
    M::set(buckets, bucket, std::move(owned));
    return entry;
  }

  [[nodiscard]] Word index_size() const { return Word{1} << index_bits_; }

  auto make_value() { return make_blob<M>(sequence_, 8 + sequence_.below(121)); }

  void grow_index() {
    push(building_, hash(built_, index_bits_), built_);
    if (++built_ < entries_) return;
    if (auto* served = served_.get()) {
      sequence_.mix(M::get(served, sequence_.below(index_size()))->key);
    }
    served_ = std::move(building_);  // Drops a whole index.
    building_ = M::template make_array<Entry>(index_size());
    built_ = 0;
  }

  Sequence& sequence_;
  Word entries_;
  unsigned table_bits_;
  unsigned index_bits_;
  Word built_ = 0;
  Table table_;
  Table served_;
  Table building_;
};

}  // namespace tandem::latency
