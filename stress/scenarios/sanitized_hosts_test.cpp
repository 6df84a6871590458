// A host that has a sanitizer, and a libtandem that has none. bdwgc/bdwgc 789

#include "stress/scenarios/scenario.h"

#if TANDEM_PLAIN_BUILD

namespace tandem::scenarios {
namespace {

TANDEM_SCENARIO_SUITE(SanitizedHosts);

TEST_P(SanitizedHosts, ACorrectProgramIsClean) {
  for (const char* host : {TANDEM_ADDRESS_SANITIZED_HOST, TANDEM_THREAD_SANITIZED_HOST}) {
    EXPECT_TRUE(
        ended_with(run_host({host, "work"}), "exit 0", moves() ? "moved: yes" : "moved: no"))
        << host;
  }
}

TEST_P(SanitizedHosts, TSanStillSeesTheHostsOwnRace) {
  EXPECT_TRUE(ended_with(run_host({TANDEM_THREAD_SANITIZED_HOST, "race"}), "exit 66",
                         "ThreadSanitizer: data race"));
}

TEST_P(SanitizedHosts, ASanReportsAPointerUsedAfterItsScope) {
  std::vector<const char*> fates{"freed", "freed-body"};
  if (moves()) fates.insert(fates.end(), {"rewound", "moved", "moved-body"});
  for (const char* fate : fates) {
    EXPECT_TRUE(
        ended_with(run_host({TANDEM_ADDRESS_SANITIZED_HOST, fate}), "exit 1", "use-after-poison"))
        << fate;
  }
}

}  // namespace
}  // namespace tandem::scenarios

#endif
