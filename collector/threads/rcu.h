#pragma once

// All that Tandem uses of liburcu.

namespace tandem::detail::rcu {

// These two take liburcu's registry lock.
void register_thread();
void unregister_thread();

void read_lock();
void read_unlock();

// Returns when every read section that was open at the call has ended.
void synchronize();

}  // namespace tandem::detail::rcu
