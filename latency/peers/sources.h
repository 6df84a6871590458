#pragma once

#include <span>
#include <string_view>

namespace tandem::latency {

struct PeerSource {
  std::string_view name;
  std::string_view text;
};

// The files of java/ and go/. The program carries them, so it works wherever it is installed.
std::span<const PeerSource> peer_sources();

}  // namespace tandem::latency
