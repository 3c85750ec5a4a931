// Telling the sanitizers about fibers. Without a sanitizer, these do nothing.
#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif
#ifdef PANDO_EMULATOR_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace emulator {

// A fiber, or the host's own thread, as the sanitizers know it.
struct Identity {
  const void* stack = nullptr;
  size_t stack_bytes = 0;
  void* tsan = nullptr;
};

// All that came before a release is ordered before all that follows a later acquire.
struct Ordering {
  char token = 0;
#ifdef PANDO_EMULATOR_TSAN
  void release() { __tsan_release(&token); }
  void acquire() { __tsan_acquire(&token); }
#else
  void release() {}
  void acquire() {}
#endif
};

inline void* name_for_tsan([[maybe_unused]] bool is_host) {
#ifdef PANDO_EMULATOR_TSAN
  return is_host ? __tsan_get_current_fiber() : __tsan_create_fiber(0);
#else
  return nullptr;
#endif
}

// Switching orders nothing, or TSan would see no race at all.
inline void before_switch([[maybe_unused]] const Identity& to, [[maybe_unused]] void** saved) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(saved, to.stack, to.stack_bytes);
#endif
#ifdef PANDO_EMULATOR_TSAN
  __tsan_switch_to_fiber(to.tsan, __tsan_switch_to_fiber_no_sync);
#endif
}

inline void after_switch([[maybe_unused]] Identity& from, [[maybe_unused]] void* saved) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(saved, &from.stack, &from.stack_bytes);
#endif
}

}  // namespace emulator
