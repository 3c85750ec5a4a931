// Every rank runs every test; a failure on any makes the launcher fail.
#include <gtest/gtest.h>

#include "comm/communicator.hpp"

int main(int count, char** words) {
  const pando::MpiSession session;
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
}
