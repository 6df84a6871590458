# The planted faults.
#
# plant(fault file old new [flags of tandem-stress...]) replaces `old`, which must occur exactly
# once, in a copy of collector/`file`. In `new`, OLD stands for `old`, and PLANTED is true if this
# fault is the one selected. With none selected, the copy must behave as the original does.

# Tracing.
plant(unrecorded_fromspace_store trace/recollection.h
      "!may_need(table.map(), word)" "OLD || PLANTED")
plant(lost_execution_stream_overflow trace/recollection.h
      "reach(Point::execution_stream_full);" "OLD if (PLANTED) return;" --only roots)
plant(no_grace_period_after_recording_on plans/cycle.cpp
      "grace_periods.wait();\n  reach(Point::recording_on);" "if (!PLANTED) OLD" --only newborn)
plant(no_grace_period_before_roots plans/cycle.cpp
      "grace_periods.wait();\n  reach(Point::new_objects_live);" "if (!PLANTED) OLD"
      --only constructors)
plant(no_grace_period_at_trace_ending plans/cycle.cpp
      "reach(Point::trace_ending);" "OLD if (!PLANTED)" --only roots)
plant(marker_does_not_heal trace/mark_worker.cpp
      "reach(Point::marker_healing);" "OLD if (PLANTED) return header.forwardee();")
plant(scattered_objects_dropped trace/mark_worker.cpp
      "std::span(old).first(count))" "std::span(old).first(PLANTED ? 0 : count))")
plant(local_parked_without_barrier mutators/locals.cpp
      "local->handle_->store(local->pointer_);"
      "if (PLANTED) local->handle_->poke(stored_word(local->pointer_)); else OLD" --only scopes)

# Weak references. Their windows are so narrow that this library has three more delays.
substitute(trace/trace_ending.h "[[nodiscard]] bool try_finish() {"
           "bool is_over() const { return state_.load() == State::over; }
            bool try_finish() { reach(Point::trace_ending);")
substitute(lifetime/weak_references.cpp "bool cleared = false;"
           "bool cleared = false; reach(Point::weak_cleared);")
substitute(lifetime/weak_references.cpp "if (!mutator.phase.records() ||"
           "if (tracer_.ending().is_over() && mutator.phase.records() &&
                !table.mark_bit(table.object_at(stored_word(target))).is_set())
              stress::let_the_collector_run();
            if (!mutator.phase.records() ||")
plant(lock_does_not_reopen trace/trace_ending.h
      "seen == State::ending" "OLD && !PLANTED" --only weak)
plant(weak_cell_not_cleared lifetime/weak_references.cpp
      "target != nullptr && marker_.has_reached(target)" "(OLD) || PLANTED" --only weak)
plant(waiting_ephemeron_forgotten trace/reached_cells.h
      "--size_;" "OLD if (PLANTED) return;" --only weak)
plant(no_grace_period_before_condemning plans/cycle.cpp
      "finalization.has_candidates()" "OLD && !PLANTED" --only weak_mortals)
plant(no_grace_period_before_sweeping plans/cycle.cpp
      "current_phase.advance(Phase::Step::sweeping);" "OLD if (!PLANTED)"
      --only weak --plan non_moving)
plant(unbuilt_object_locked_while_fresh lifetime/weak_references.cpp
      "header.has(Header::kInert)" "OLD && !(PLANTED && is_fresh(target))"
      --only builders)

# Destructors.
plant(members_of_dying_objects_freed lifetime/destruction_order.cpp
      "record_ && record_->covers(*slot)" "OLD && !PLANTED" --only destructors)
plant(dying_objects_kept_for_one_cycle lifetime/finalization.cpp
      "for_each_dying(batch.first_kept" "if (!PLANTED) OLD" --only owners)
plant(unlisted_objects_kept_for_one_cycle plans/cycle.cpp
      "if (is_full) finalization.mark_unlisted();" "if (!PLANTED) OLD" --only labels)
plant(owned_destroyed_first lifetime/destruction_order.cpp
      "order_.push_front(object, record);" "if (PLANTED) order_.push_back(object); else OLD" --only owners)
plant(family_split_among_executors lifetime/dying_batch.h
      "if (towards_head_)" "if (towards_head_ && !PLANTED)" --only owners)
plant(executor_ignored lifetime/finalizers.cpp
      "destination_of(batch).post" "OLD && !PLANTED" --only owners)

# The rewind goes back to where the last one ended. A map that it poisoned could be probed for ever.
plant(floor_not_raised runtime/scope_entry.cpp
      "void rewind(const RegionPool& pool, bool keeps_poison) {"
      "OLD static thread_local ThreadState last;
       if (PLANTED && last.limit == this_thread.limit) this_thread.floor = last.floor;
       last = this_thread;" --only rewind)

# Moving small objects.
plant(no_grace_period_after_arming evacuate/evacuator.cpp
      "wait_for_holds(); reach(Point::evacuation_armed);" "if (!PLANTED) OLD" --only fields)
plant(no_grace_period_after_clearing_holds evacuate/evacuator.cpp
      "reach(Point::holds_cleared);" "OLD if (!PLANTED)" --only fields)
plant(ignored_hold evacuate/evacuator.cpp
      "header.has(Header::kHeld)" "(OLD && !PLANTED)" --only fields)
plant(ignored_hold_during_copy evacuate/evacuator.cpp
      "reach(Point::object_copied);" "OLD if (PLANTED) header = header_of(object).peek();"
      --only fields)
plant(ignored_pin evacuate/evacuator.cpp
      "hold_pinned_objects();" "if (!PLANTED) OLD" --only pins)
plant(identity_hash_not_stored evacuate/evacuator.cpp
      "if (stores_hash)" "if (stores_hash && !PLANTED)" --only fields)
plant(identity_hash_repeats heap/identity_hash.h
      "(salt << 32)" "(PLANTED ? 0 : OLD)" --only hashes --stress off)

# Walks of the heap, and memory outside it.
plant(census_counts_old_copies inspect/heap_walk.cpp
      "follow_forwarding(table.object_at(word))" "(PLANTED ? table.object_at(word) : OLD)"
      --only census)
plant(external_bytes_lost pacing/external_memory.h
      "total.add(bytes);" "if (!PLANTED || added.get() + bytes < trigger.get()) OLD"
      --only externals)

# LongScopes.
set(long --only long_scopes)
plant(claims_not_read_at_trace_ending plans/cycle.cpp
      "shade_claims(table, marker); reach(Point::claims_read);" "if (!PLANTED) OLD" ${long})
plant(claimed_object_moved evacuate/evacuator.cpp
      "for_each_claim(hold_around);" "if (!PLANTED) OLD" ${long} --plan moving)
plant(claimed_body_moved checkpoint/body_mover.cpp
      "spoil_claimed(bodies);" "if (!PLANTED) OLD" ${long} --plan moving)
plant(claimed_object_rewound runtime/long_scope.cpp "raise_floor();" "if (!PLANTED) OLD" ${long})

# Generations.
set(young --plan generational)
plant(unremembered_old_to_young_store runtime/barriers.cpp
      "mutator.slot_stream.front() = &slot;" "if (!PLANTED) OLD" ${young})
plant(young_trace_filters_by_slot runtime/scope_entry.cpp
      "table.ages().young_in_any()" "PLANTED ? table.ages().young_in_old() : OLD" ${young})
plant(promoted_region_not_old spaces/space.cpp
      "heir.adopt(region);"
      "OLD if (PLANTED) table_.ages().set(table_.memory(region).data(), true);" ${young})
# One more delay: a Scope that does not remember outlasts the opening of the nursery, if it may.
substitute(runtime/scope_entry.cpp "this_thread.scope_depth = 1;"
           "this_thread.scope_depth = 1;
            if (Runtime::current().options.plan == Plan::generational && mutator.index % 2 == 0 &&
                mutator.phase.step() == Phase::Step::idle && !mutator.phase.remembers()) {
              usleep(200);
              if (current_phase.load().remembers()) usleep(5000);
            }")
plant(no_grace_period_before_nursery plans/generational/nursery.cpp
      "current_phase.set_remembering(true);" "OLD if (!PLANTED)" ${young} --only newborn)
plant(slot_stream_outlives_its_era mutators/mutator.cpp
      "mutator.slot_stream = {};" "if (!PLANTED || !phase.remembers()) OLD" ${young})
plant(lost_slot_log_overflow plans/generational/slot_log.h
      "dealt_.get() <= entries_.size()" "OLD || PLANTED" ${young} --only floods)
plant(slot_remembered_for_one_cycle plans/generational/remembered_slots.cpp
      "kept_.shorten_to(still_young);" "if (PLANTED) still_young = 0; OLD" ${young})
plant(promoted_slots_not_remembered plans/generational/nursery.cpp
      "remembered_.add_slots_of(object);" "if (!PLANTED) OLD" ${young})
# One more delay, between taking a slot for young and storing in it.
# The filter is inline, so those Scopes get one that catches everything, and the slow path decides.
substitute(runtime/scope_entry.cpp "if (!phase.records())"
           "if (phase.step() == Phase::Step::sweeping && phase.remembers()) return {};
            if (!phase.records())")
substitute(runtime/barriers.cpp "if (mutator.phase.records()) { if (Recollection::may_need"
           "if (mutator.phase.step() == Phase::Step::sweeping &&
                !table.ages().young_in_old().catches(&slot, pointer)) {
              if (table.contains(stored_word(&slot)) && table.contains(stored_word(pointer)) &&
                  this_thread.cursor - address_of(pointer) < kLineBytes &&
                  table.region_of(&slot).birth_cycle < table.region_of(pointer).birth_cycle)
                stress::let_the_collector_run();
              return true;
            }
            if (mutator.phase.records()) { if (Recollection::may_need")
plant(no_grace_period_after_promotion plans/generational/nursery.cpp
      "reach(Point::regions_promoted);" "OLD if (!PLANTED)" ${young} --only newborn)
plant(nested_cycle_keeps_old_records trace/marker.cpp
      "return enclosing_->shade(object);" "return PLANTED ? void() : enclosing_->shade(object);" ${young})
plant(nested_cycle_ignores_the_log plans/generational/nested_cycles.cpp
      "nursery_.remembered().shade_all(marker_);" "if (!PLANTED) OLD" ${young})
plant(full_trace_hears_only_of_young_objects runtime/scope_entry.cpp
      "table.condemned() != nullptr" "(OLD || PLANTED)" ${young})
plant(buffer_outlives_its_turn mutators/mutator.cpp
      "phase.turn() == last.turn()" "(OLD || PLANTED)" ${young})

# Several workers.
plant(shared_objects_not_scanned trace/mark_worker.cpp
      "for (Object* object : objects)" "if (!PLANTED) OLD" --workers 3)
plant(live_bytes_not_settled trace/mark_worker.cpp
      "std::ranges::for_each(tallies_, settle);" "if (!PLANTED) OLD" --workers 3)
# This one overwrites objects at random, which could send a map or a walk round in circles.
plant(workers_share_a_to_space evacuate/evacuator.cpp
      "to_spaces_[worker]" "to_spaces_[PLANTED ? 0 : worker]" --workers 3 --only members)

# Moving large bodies.
plant(no_grace_period_after_tagging checkpoint/body_mover.cpp
      "grace_periods.wait(); for_each_pinned_array" "if (!PLANTED) OLD" --only words)
plant(no_grace_period_before_release checkpoint/body_mover.cpp
      "grace_periods.wait();\n  for (Checkpoint&" "if (!PLANTED) OLD" --only slow_reads)
plant(ignored_body_pin checkpoint/body_mover.cpp
      "function(*array);" "if (!PLANTED) OLD" --only pins)
plant(dropped_history_entry checkpoint/writer.cpp
      "checkpoint.queued.queue(lines)" "OLD && !PLANTED" --only words)
plant(lost_history_overflow checkpoint/body_copy.cpp
      "checkpoint_.history.take_overflow()" "OLD && !PLANTED" --only words)
plant(clear_after_copy checkpoint/body_copy.cpp
      "copy(run);" "OLD if (PLANTED) checkpoint_.queued.take(run, [](BitRange) {});" --only words)
plant(gate_without_entry_count checkpoint/gate.h
      "kEntry + kInside" "PLANTED ? kInside : OLD" --only words)
plant(gate_closed_on_a_writer checkpoint/gate.h
      "(bits_ & kInsideMask) == 0" "OLD || PLANTED" --only words)
plant(writer_does_not_swap checkpoint/writer.cpp
      "checkpoint.swap_bodies();" "if (!PLANTED) OLD" --only words)

# Waits inside a Scope, which lose no data: only a frozen thread shows them.
plant(writer_waits_for_collector checkpoint/writer.cpp
      "reach(Point::found_gate_closed);"
      "OLD while (PLANTED && checkpoint.array.forwarding.load().is_tagged()) sched_yield();"
      --only words --freeze --stall-limit 2s)
plant(writer_waits_for_writer checkpoint/writer.cpp
      "reach(Point::before_gate);"
      "OLD while (PLANTED && !checkpoint.gate.read().is_empty() &&
                  !checkpoint.gate.read().is_closed()) sched_yield();"
      --only words --freeze --stall-limit 2s)

# The library's own checks stand aside, so that it is the harness that finds each fault.
substitute(support/invariant.h "if (!holds)" "if (!holds && stress::selected_fault().empty())")
substitute(plans/cycle.cpp "check_invariant(!marker.drain()"
           "check_invariant(!stress::selected_fault().empty() || !marker.drain()")
# A walk that has met an overwritten header would spin, and nothing more could be found.
substitute(spaces/copying_space.cpp "check_invariant(count != 0"
           "if (count == 0) __builtin_trap(); check_invariant(count != 0")
substitute(plans/cycle.cpp "if (is_stressed())" "if (is_stressed() && stress::selected_fault().empty())")
