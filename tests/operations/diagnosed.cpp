// Writes an allocation profile, a trace and a plot into the directory that it is given. What it
// makes is known, so that the tests can check what other tools read in those.

#include <filesystem>
#include <fstream>

#include "tandem/tandem.h"

void keep_in_library(tandem::Root<tandem::Array<char>>& root);

struct Link {
  explicit Link(Link* rest) : next(rest) {}
  void visit(tandem::Visitor& visitor) const { visitor(next); }

  tandem::Member<Link> next;
};

constexpr int kLinksInMiB = (1 << 20) / 16;

[[gnu::noinline]] void keep_in_program(tandem::Root<Link>& root) {
  const tandem::Scope scope;
  for (int made = 0; made < 8 * kLinksInMiB; ++made) root = tandem::make<Link>(root.get());
}

[[gnu::noinline]] void drop_in_program() {
  const tandem::Scope scope;
  tandem::Root<Link> root;
  for (int made = 0; made < 16 * kLinksInMiB; ++made) root = tandem::make<Link>(nullptr);
}

int main(int count, char** arguments) {
  if (count != 2) return 2;
  const std::filesystem::path directory = arguments[1];
  tandem::Heap heap({.max_heap_bytes = 1 << 30, .allocation_sample_bytes = 2048});
  tandem::RequestRecorder recorder;
  tandem::Root<Link> list;
  tandem::Root<tandem::Array<char>> array;
  {
    const tandem::RequestRecorder::Request request(recorder);
    const tandem::TraceSpan span("GET \"/\xff\"");
    keep_in_program(list);
    keep_in_library(array);
    drop_in_program();
    heap.compact();
  }
  std::ofstream profile(directory / "heap.pb.gz");
  heap.write_allocation_profile(profile);
  std::ofstream trace(directory / "trace.json");
  heap.write_trace(trace);
  std::ofstream(directory / "requests.gp") << recorder.plot_script();
  std::ofstream(directory / "no_requests.gp") << tandem::RequestRecorder().plot_script();
}
