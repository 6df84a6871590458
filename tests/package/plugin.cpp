// A plug-in that is built with hidden visibility, and so shares no address with its host.

#include "tests/package/plugin.h"

namespace tandem::test {
namespace {

struct Secret {};  // The host has another type of this name.

}  // namespace

extern "C" [[gnu::visibility("default")]] const HiddenPlugin hidden_plugin{
    .read_button = [](const Stub& stub) { return stub.get<const Button>()->clicks; },
    .read_own_secret = [](const Stub& stub) { (void)stub.get<Secret>(); },
    .wrap = [](Button* button, std::optional<Stub>& stub) { stub.emplace(button); },
    .make_button = [] { return make<Button>(); }};

}  // namespace tandem::test
