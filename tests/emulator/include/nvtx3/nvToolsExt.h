// NVTX's ranges. The emulator files its counts under the one that is open.
#pragma once

int nvtxRangePushA(const char* name);  // NOLINT(readability-identifier-naming)
int nvtxRangePop();                    // NOLINT(readability-identifier-naming)
