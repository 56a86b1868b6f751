// The little that these tests need of a framework, so that they cross-compile with no library.
#pragma once

#include <cstdio>

inline int passed = 0;
inline int failed = 0;

#define CHECK(condition)  \
  ((condition) ? ++passed \
               : (std::printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), ++failed))

inline int report() {
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed == 0 && passed > 0 ? 0 : 1;
}
