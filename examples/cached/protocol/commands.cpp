// What each command does, counts and answers.

#include <fmt/core.h>

#include <string>

#include "examples/cached/log.h"
#include "examples/cached/protocol/session.h"

namespace tandem::cached {
namespace {

std::string_view answer_to(Outcome outcome) {
  switch (outcome) {
    case Outcome::stored: return "STORED";
    case Outcome::not_stored: return "NOT_STORED";
    case Outcome::exists: return "EXISTS";
    case Outcome::not_found: return "NOT_FOUND";
    case Outcome::not_a_number:
      return "CLIENT_ERROR cannot increment or decrement non-numeric value";
    case Outcome::no_memory: break;
  }
  return "SERVER_ERROR out of memory storing object";
}

}  // namespace

void Session::succeed(std::string_view classic, const Found* found) {
  meta_ ? meta_->answer(Outcome::stored, found, output_) : reply(classic);
}

void Session::fail(Outcome outcome) {
  const bool is_error = outcome == Outcome::not_a_number || outcome == Outcome::no_memory;
  meta_ && !is_error ? meta_->answer(outcome, nullptr, output_) : reply(answer_to(outcome));
}

Outcome Session::fetch(const Lookup& lookup, const Store::Reader& read) {
  const Outcome outcome = service_.store.fetch(lookup, read);
  const bool hit = outcome == Outcome::stored;
  if (lookup.touch) {
    tally(Event::cmd_touch);
    tally(hit ? Event::touch_hits : Event::touch_misses);
  } else {
    tally(Event::cmd_get);
    tally(hit ? Event::get_hits : Event::get_misses);
  }
  return outcome;
}

void Session::execute(const command::Answer& answer) { reply(answer.line); }

void Session::execute(const command::Retrieve& retrieve) { retrieving_ = retrieve; }

void Session::retrieve_next() {
  const std::string_view key = take_word(retrieving_->keys);
  if (!key.empty()) {
    const auto send = [this, &key](const Found& found) {
      const Item& item = found.item;
      output_.add("VALUE ");
      output_.add(key);
      output_.add(" ");
      output_.add_number(item.label().flags);
      output_.add(" ");
      output_.add_number(item.size());
      if (retrieving_->with_cas) {
        output_.add(" ");
        output_.add_number(item.label().cas);
      }
      output_.add("\r\n");
      output_.add_value(item);
      output_.add("\r\n");
    };
    fetch({key, retrieving_->touch}, send);
  }
  if (retrieving_->keys.empty()) {
    retrieving_.reset();
    reply("END");
  }
}

void Session::execute(const command::Write& write) {
  const Change& change = write.change;
  if (write.value_bytes > service_.settings.max_value_bytes) {
    // A set that fails must not leave the old value to be read.
    if (change.mode == Mode::set) service_.store.erase({change.key});
    tally(Event::store_too_large);
    execute(command::Skip{"SERVER_ERROR object too large for cache", write.value_bytes});
    return;
  }
  const std::string_view value = input_.bytes().substr(0, write.value_bytes);
  input_.consume(value.size());
  tally(Event::cmd_set);
  if (!end_value()) return;
  const Outcome outcome = service_.store.write(
      change, value, [this](const Found& found) { succeed("STORED", &found); });
  if (change.mode == Mode::cas) {
    if (outcome == Outcome::stored) tally(Event::cas_hits);
    if (outcome == Outcome::exists) tally(Event::cas_badval);
    if (outcome == Outcome::not_found) tally(Event::cas_misses);
  }
  outcome == Outcome::stored ? tally(Event::total_items) : fail(outcome);
}

void Session::execute(const Lookup& lookup) {
  const Outcome outcome = fetch(lookup, [this](const Found& found) { succeed("TOUCHED", &found); });
  if (outcome != Outcome::stored) fail(outcome);
}

void Session::execute(const Count& count) {
  const bool up = count.direction == Direction::up;
  const Outcome outcome = service_.store.count(count, [this, up](const Found& found) {
    tally(found.is_new ? Event::total_items : up ? Event::incr_hits : Event::decr_hits);
    succeed(found.digits(), &found);
  });
  if (outcome == Outcome::not_found) tally(up ? Event::incr_misses : Event::decr_misses);
  if (outcome != Outcome::stored) fail(outcome);
}

void Session::execute(const Removal& removal) {
  const Outcome outcome = service_.store.erase(removal);
  tally(outcome == Outcome::stored ? Event::delete_hits : Event::delete_misses);
  outcome == Outcome::stored ? succeed("DELETED", nullptr) : fail(outcome);
}

void Session::execute(const command::Inspect& inspect) {
  const auto describe = [this](const Found& found) {
    const Label label = found.item.label();
    reply(fmt::format("ME {} exp={} la={} cas={} fetch={} cls=1 size={}", meta_->key,
                      found.seconds_until(label.expires), found.idle_seconds(), label.cas,
                      label.was_read ? "yes" : "no", found.item.footprint()));
  };
  const Outcome outcome = service_.store.fetch({.key = inspect.key, .is_use = false}, describe);
  if (outcome != Outcome::stored) reply("EN");
}

void Session::execute(const command::Flush& flush) {
  service_.store.flush(flush.delay);
  tally(Event::cmd_flush);
  reply("OK");
}

void Session::execute(command::Stats stats) {
  output_.add(service_.stats_text(stats.group));
  reply("END");
}

void Session::execute(command::ResetStats) {
  service_.counters.reset();
  reply("RESET");
}

void Session::execute(command::Quit) { closed_ = true; }

void Session::execute(const command::Skip& skip) {
  skipping_ = skip.value_bytes;
  reply(skip.answer);
}

// Even a client that asked for no reply is told why its connection ends.
void Session::execute(const command::HangUp& hang_up) {
  if (service_.settings.verbosity > 0) {
    log(fmt::format("hung up on {}: {}", client_, hang_up.answer));
  }
  output_.add_line(hang_up.answer);
  closed_ = true;
}

}  // namespace tandem::cached
