#include "collector/threads/rcu.h"

// _LGPL_SOURCE stays undefined: nothing of liburcu is inlined, so users keep their choice of
// licence.
#include <urcu/urcu-memb.h>

namespace tandem::detail::rcu {

void register_thread() { urcu_memb_register_thread(); }
void unregister_thread() { urcu_memb_unregister_thread(); }
void read_lock() { urcu_memb_read_lock(); }
void read_unlock() { urcu_memb_read_unlock(); }
void synchronize() { urcu_memb_synchronize_rcu(); }

}  // namespace tandem::detail::rcu
