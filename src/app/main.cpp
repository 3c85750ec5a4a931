#include "app/dispatch.hpp"

int main(int count, char** words) {
  return static_cast<int>(pando::run_program({words, words + count}));
}
