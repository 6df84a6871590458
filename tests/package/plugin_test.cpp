// A type is the same type on both sides of a plug-in's border.

#include "tests/package/plugin.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <utility>

namespace tandem::test {
namespace {

struct Secret {};

class AcrossAPlugIn : public testing::Test {
 protected:
  ~AcrossAPlugIn() override {
    heap.reset();  // Its objects refer to the plug-in's records of their types.
    unload();
  }
  void unload() {
    if (library != nullptr) dlclose(std::exchange(library, nullptr));
  }
  void SetUp() override {
    ASSERT_NE(library, nullptr) << dlerror();
    plugin = static_cast<const HiddenPlugin*>(dlsym(library, "hidden_plugin"));
  }

  std::optional<Heap> heap{Options{.max_heap_bytes = 64 << 20}};
  void* library = dlopen(TANDEM_HIDDEN_PLUGIN, RTLD_NOW);
  const HiddenPlugin* plugin = nullptr;
};

TEST_F(AcrossAPlugIn, AStubGivesItsObjectOnlyAsItsOwnType) {
  const Scope scope;
  EXPECT_EQ(plugin->read_button(Stub(make<Button>(7))), 7);
  const Stub secret(make<Secret>());
  EXPECT_NE(secret.get<Secret>(), nullptr);
  EXPECT_THROW(plugin->read_button(secret), std::invalid_argument);
  EXPECT_THROW(plugin->read_own_secret(secret), std::invalid_argument);
}

TEST_F(AcrossAPlugIn, AStubOfTheHostsObjectOutlivesThePlugInThatMadeIt) {
  const Scope scope;
  std::optional<Stub> stub;
  plugin->wrap(make<Button>(7), stub);
  unload();
  ASSERT_EQ(dlopen(TANDEM_HIDDEN_PLUGIN, RTLD_NOW | RTLD_NOLOAD), nullptr);
  EXPECT_EQ(stub->get<Button>()->clicks, 7);
  EXPECT_THROW((void)stub->get<Secret>(), std::invalid_argument);
}

TEST_F(AcrossAPlugIn, ATraversalAndACensusKnowTheTypesThatItMade) {
  Root<Button> ours;
  Root<Button> theirs;
  {
    const Scope scope;
    ours = make<Button>();
    theirs = plugin->make_button();
    int buttons = 0;
    for (const Reached& reached : reachable(theirs.get())) {
      if (reached.as<Button>() != nullptr) ++buttons;
    }
    EXPECT_EQ(buttons, 1);
  }
  const Census census = heap->census();
  ASSERT_EQ(census.size(), 1U);
  EXPECT_EQ(census[0].objects, 2U);
}

}  // namespace
}  // namespace tandem::test
