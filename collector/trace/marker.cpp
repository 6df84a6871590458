#include "collector/trace/marker.h"

#include <utility>

#include "collector/spaces/body_space.h"

namespace tandem::detail {
namespace {

// Enough for what one task is given, and for a piece of an array on top of it.
constexpr std::size_t kCrewStackEntries = 4096;

}  // namespace

Marker::Marker(const RegionTable& table, Recollection& recollection, Crew& crew, Settings settings)
    : work_before_sharing_(crew.size() > 1 ? settings.work_before_sharing : SIZE_MAX),
      recollection_(recollection),
      deferred_(table),
      team_{.table = table,
            .deferred = deferred_,
            .crew = crew,
            .ephemerons = cells_.ephemerons,
            .worker = [this](std::size_t index) -> MarkWorker& { return workers_[index + 1]; }} {
  workers_.emplace_back(team_, settings.stack_entries);
  while (crew.size() > 1 && workers_.size() <= crew.size()) {
    workers_.emplace_back(team_, kCrewStackEntries);
  }
}

void Marker::begin_trace() {
  live_arrays_ = nullptr;
  live_bytes_ = work_ = 0;
  team_.condemned = team_.table.condemned();
}

void Marker::begin_nested_trace(const AtomicBitmap& regions, Marker& enclosing) {
  begin_trace();
  team_.condemned = &regions;
  enclosing_ = &enclosing;
}

bool Marker::drain() {
  for (bool worked = false;; worked = true) {
    // Without making room, each pass would defer all but one stackful of the objects again.
    bool has_scanned = false;
    recollection_.drain([&](Object* object) {
      if (enclosing_ != nullptr && !team_.is_condemned(object)) return enclosing_->shade(object);
      has_scanned |= make_room();
      shade(object);
    });
    if (!has_scanned && !own().has_work()) return worked;
    scan_until(interlude_);
    if (!team_.must_pause()) continue;
    // The trace does as much work before it pauses again, or interludes could starve it.
    team_.interlude = nullptr;
    own().scan_shaded(interlude_->run());
    take_findings(own());
  }
}

void Marker::scan_until(const Interlude* interlude) {
  team_.interlude = interlude;
  while (own().has_work()) {
    // Each scan changes the table of waiting ephemerons, so one thread does those.
    own().scan_shaded(cells_.ephemerons.empty() ? work_before_sharing_ : SIZE_MAX);
    if (own().has_work() && !team_.must_pause()) scan_in_parallel();
    take_findings(own());
    if (team_.must_pause()) return;
  }
}

void Marker::scan_in_parallel() {
  team_.is_parallel = true;
  team_.crew.run([this](std::size_t /*worker*/) { own().scan_shaded(); });
  team_.is_parallel = false;
  for (std::size_t index = 0; index < team_.crew.size(); ++index) {
    take_findings(team_.worker(index));
    own().take_arrays_of(team_.worker(index));
  }
}

void Marker::take_findings(MarkWorker& worker) {
  MarkWorker::Findings findings = std::exchange(worker.findings, {});
  live_bytes_ += findings.bytes;
  work_ += findings.work;
  deferrals_ += findings.deferrals;
  while (findings.arrays != nullptr) {
    LargeArray& array = *std::exchange(findings.arrays, findings.arrays->next_live);
    BodySpace::mark(team_.table, array.forwarding.load().body(), array.body_bytes());
    live_bytes_ += array.body_bytes();
    array.next_live = std::exchange(live_arrays_, &array);
    give_way_after(1);
  }
  findings.cells.drain([this](WeakCell& cell) { scan_cell(cell); });
}

void Marker::scan_cell(WeakCell& cell) {
  const Strength strength = header_of(&cell).peek().type().strength;
  const Object* target = heal(cell.target);
  if (target == nullptr) {
    cell.clear();
  } else if (enclosing_ != nullptr || has_reached(target)) {
    shade_from(cell.target);
    shade_from(cell.dependent);
  } else if (strength == Strength::ephemeron) {
    cells_.ephemerons.add(target, cell);
  } else {
    (strength == Strength::soft ? cells_.soft : cells_.weak).push(cell);
  }
}

}  // namespace tandem::detail
