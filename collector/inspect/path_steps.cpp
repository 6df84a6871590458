#include "collector/inspect/path_steps.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <source_location>
#include <string>
#include <utility>

#include "arch/cpu.h"
#include "arch/linux/loader.h"
#include "collector/heap/object_model.h"
#include "collector/inspect/type_names.h"
#include "collector/mutators/handle_pool.h"
#include "collector/workers/give_way.h"
#include "tandem/abi/part_sink.h"

namespace tandem::detail {
namespace {

constexpr std::size_t kMostLinkNames = 4;

// The text may be in a plug-in that has gone, though its Root has not.
std::string text_if_loaded(const char* text) {
  return {text, strnlen(text, arch::loaded_bytes_from(text))};
}

std::string origin_text(Origin origin) {
  std::string text;
  arch::while_libraries_stay([&] {
    if (origin.is_name()) {
      text = text_if_loaded(pointer_at<const char>(address_of(origin.word) >> Origin::kNameShift));
    } else if (arch::loaded_bytes_from(origin.word) >= 3 * sizeof(void*)) {
      const auto place = std::bit_cast<std::source_location>(origin.word);
      text = text_if_loaded(place.file_name());
      if (!text.empty()) text += ":" + std::to_string(place.line());
    }
  });
  return text;
}

// Another thread may be writing the key.
std::string integer_key_text(PartSink::Part key, PartSink::KeyKind kind) {
  const std::size_t skipped = address_of(key.start) % sizeof(std::uintptr_t);
  const std::size_t unused_bits = 8 * (sizeof(std::uintptr_t) - key.bytes);
  const std::uintptr_t word =
      arch::load_racing_word(static_cast<const std::byte*>(key.start) - skipped) >>
      (8 * skipped) << unused_bits;
  return kind == PartSink::KeyKind::signed_integer
             ? std::to_string(static_cast<std::intptr_t>(word) >> unused_bits)
             : std::to_string(word >> unused_bits);
}

std::string in_brackets(std::size_t index) { return "[" + std::to_string(index) + "]"; }

// Where a slot lies in its holder, as far as the holder's `visit` tells.
class SlotPlace final : PartSink {  // NOLINT(*-virtual-class-destructor): it is final
 public:
  explicit SlotPlace(const WalkEdge& edge)
      : slot_(address_of(edge.slot)), part_start_(address_of(edge.holder)) {
    const ObjectView view(edge.holder);
    if (view.weak_cell() != nullptr) {
      is_named_ = true;
      part_start_ = slot_;
      return;
    }
    const std::size_t element_bytes = view.type().element_bytes;
    if (enter({view.elements(), view.element_count() * element_bytes})) {
      element = enter_element(element_bytes);
    }
    SlotFunction ignore([](const Slot& /*slot*/) {});
    ignore.parts = this;
    if (element && view.type().fixed_bytes == 0) {
      view.visit_elements({*element, 1}, ignore);
    } else {
      view.visit(ignore);
    }
  }

  // What the names leave unsaid. A container's own layout is of no interest.
  [[nodiscard]] std::string offset_text(bool is_in_container) const {
    const bool is_needless = is_named_ && (is_in_container || slot_ == part_start_);
    return is_needless ? "" : "+" + std::to_string(slot_ - part_start_);
  }

  std::optional<std::size_t> element;         // if the holder has elements, and the slot is in one
  std::string names;                          // of the parts around the slot, outermost first
  std::optional<std::size_t> sequence_first;  // if the slot is the root of a Vector or a Deque
  bool is_in_entry = false;

 private:
  bool enter(Part part) {
    if (slot_ - address_of(part.start) >= part.bytes) return false;
    part_start_ = address_of(part.start);
    is_named_ = true;
    return true;
  }

  std::size_t enter_element(std::size_t element_bytes) {
    const std::size_t index = (slot_ - part_start_) / element_bytes;
    part_start_ += index * element_bytes;
    return index;
  }

  void add_field(const char* name, Part field, std::size_t element_bytes) override {
    if (!enter(field)) return;
    names += std::string(".") + name;
    if (element_bytes != 0) names += in_brackets(enter_element(element_bytes));
  }

  void add_sequence(Part sequence, const std::size_t* first) override {
    if (slot_ - address_of(sequence.start) >= sequence.bytes) return;
    sequence_first = first != nullptr ? arch::load_racing_word(first) : 0;
  }

  void add_entry(Part key, KeyKind kind, Part value) override {
    if (enter(key)) {
      names += "[key]";
    } else if (enter(value)) {
      names += kind == KeyKind::other ? "[value]" : "[" + integer_key_text(key, kind) + "]";
    } else {
      return;
    }
    is_in_entry = true;
  }

  std::uintptr_t slot_;
  std::uintptr_t part_start_;  // of the innermost part that is known to hold the slot
  bool is_named_ = false;
};

// Reads the edges one field at a time. The objects that make up a container are no steps of their
// own: they add an index or a key to the field that holds the container.
class FieldReader {
 public:
  explicit FieldReader(std::span<const WalkEdge> edges) : edges_(edges) {}

  [[nodiscard]] const TypeInfo& type() const { return type_at(at_); }
  [[nodiscard]] bool is_at_end() const { return at_ + 1 == edges_.size(); }

  // Goes on to the next object that is a step, and returns the way there.
  std::string take_field() {
    SlotPlace place = advance();
    std::string text = (place.element ? in_brackets(*place.element) : "") + place.names;
    while (!is_at_end() && (place.sequence_first || is_at_part_of_map())) {
      text += place.offset_text(true);
      if (place.sequence_first) {
        text += take_index(place);
      } else {
        do {
          place = advance();
        } while (!place.is_in_entry && !is_at_end() && is_at_part_of_map());
        if (!place.is_in_entry) return text + "[entry]";
      }
      text += place.names;
    }
    return text + place.offset_text(false);
  }

 private:
  [[nodiscard]] const TypeInfo& type_at(std::size_t index) const {
    return header_of(edges_[index].object).peek().type();
  }

  SlotPlace advance() { return SlotPlace(edges_[++at_]); }

  [[nodiscard]] bool is_at_part_of_map() const {
    const std::string_view name = type().name;
    if (type().strength != Strength::strong) return false;
    if (type().fixed_bytes == 0 && name == "tandem::TaggedMember<void>") return true;
    return name.starts_with("std::pair<const ") ||
           (type().is_internal && name.find("WatchedClosure<") == std::string_view::npos);
  }

  // Goes down the forks of a ChunkTree and through a chunk. The ways taken are a position's digits.
  std::string take_index(SlotPlace& place) {
    const std::size_t first = *place.sequence_first;
    std::size_t position = 0;
    std::size_t positions = 1;
    for (bool is_fork = true; is_fork && !is_at_end();) {
      const std::size_t length = ObjectView(edges_[at_].object).element_count();
      is_fork = type().name == "tandem::Member<void>" && type_at(at_ + 1).fixed_bytes == 0;
      place = advance();
      position = (position * length) + place.element.value_or(0);
      positions *= std::max<std::size_t>(length, 1);
    }
    return in_brackets((position + positions - (first % positions)) % positions);
  }

  std::span<const WalkEdge> edges_;
  std::size_t at_ = 0;
};

}  // namespace

Path steps_along(std::span<const WalkEdge> edges) {
  const Slot& handle = *edges.front().slot;
  const bool is_pin = HandleBlock::of(&handle).kind == HandleKind::pin;
  Path path{
      {.type = is_pin ? "tandem::Pin" : "tandem::Root", .origin = origin_text(origin_of(handle))}};
  for (FieldReader reader(edges);; path.back().field = reader.take_field()) {
    give_way();
    std::string type = display_name(reader.type());
    if (PathStep& run = path.back(); run.type != type) {
      path.push_back({std::move(type)});
    } else {
      ++run.objects;
      std::string link = std::exchange(run.field, {});
      if (run.links.size() < kMostLinkNames && std::ranges::count(run.links, link) == 0) {
        run.links.push_back(std::move(link));
      }
    }
    if (reader.is_at_end()) return path;
  }
}

}  // namespace tandem::detail
