// For LD_PRELOAD: each allocation makes a system call that rouse has no other use for, so that one
// trace counts both.

#include <unistd.h>

#include <cstddef>

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-identifier-naming,*-parameter-name)
extern "C" {

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);

void* malloc(size_t size) noexcept {
  static_cast<void>(::getppid());
  return __libc_malloc(size);
}

void* calloc(size_t count, size_t size) noexcept {
  static_cast<void>(::getppid());
  return __libc_calloc(count, size);
}

void* realloc(void* block, size_t size) noexcept {
  static_cast<void>(::getppid());
  return __libc_realloc(block, size);
}
}
// NOLINTEND(*-reserved-identifier,cert-dcl*,*-identifier-naming,*-parameter-name)
