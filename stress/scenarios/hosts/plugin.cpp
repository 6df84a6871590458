// A plug-in with managed types of every kind. They have external linkage, as a real one's would.

#include "stress/scenarios/hosts/plugin.h"

#include <stdexcept>

namespace tandem::scenarios {
namespace {

std::atomic<std::size_t> undestroyed_pages;

}  // namespace

struct Note {
  Member<Link> attachment;
  void visit(Visitor& visitor) const { visitor(attachment); }
};

struct Page {
  explicit Page(Link* attachment) : note(make<Note>(attachment)) { ++undestroyed_pages; }
  virtual ~Page() { --undestroyed_pages; }
  void visit(Visitor& visitor) const { visitor(note); }
  Member<Note> note;
};

using Document = Array<Member<Page>>;

namespace {

Root<Array<Note>> index_of_notes;

void* open(Link* attachment, std::size_t pages) {
  const Scope scope(no_wait);
  const Local document = make_array<Member<Page>>(pages);
  for (std::size_t i = 0; i < pages; ++i) document->set(i, make<Page>(attachment));
  index_of_notes = make_array<Note>(10'000);
  index_of_notes->set(0, &Note::attachment, attachment);
  const Pin pin(make_array<char>(100));
  return document.get();
}

bool could_start_a_heap() {
  try {
    const Heap heap;
    return true;
  } catch (const std::logic_error&) {
    return false;
  }
}

}  // namespace

extern "C" const Plugin scenario_plugin{
    .open = open,
    .attachment =
        [](void* document) {
          return static_cast<Document*>(document)->get(0)->note->attachment.get();
        },
    .drop_roots = [] { index_of_notes.reset(); },
    .undestroyed_objects = [] { return undestroyed_pages.load(); },
    .could_start_a_heap = could_start_a_heap};

}  // namespace tandem::scenarios
