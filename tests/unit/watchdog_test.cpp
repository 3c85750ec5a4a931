#include "core/watchdog.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

namespace pando {
namespace {

TEST(WatchdogDeathTest, EndsOnlyAProcessThatIsStuck) {
  const auto get_stuck = [] {
    { const Watchdog passed(std::chrono::hours(1), "the wrong one"); }
    const Watchdog stuck(std::chrono::milliseconds(1), "stuck");
    pause();
  };
  EXPECT_EXIT(get_stuck(), testing::ExitedWithCode(1), "^pando: error: stuck\n$");
}

}  // namespace
}  // namespace pando
