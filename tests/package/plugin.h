// What plugin_test.cpp shares with its plug-in.

#pragma once

#include <tandem/bridge.h>
#include <tandem/reachable.h>
#include <tandem/tandem.h>

#include <optional>

namespace tandem::test {

struct Button {
  int clicks = 0;
};

// The plug-in exports one as `hidden_plugin`. Each function needs a Scope.
struct HiddenPlugin {
  int (*read_button)(const Stub& stub);
  void (*read_own_secret)(const Stub& stub);
  void (*wrap)(Button* button, std::optional<Stub>& stub);
  Button* (*make_button)();
};

}  // namespace tandem::test
