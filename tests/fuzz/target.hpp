#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.hpp"

namespace portcullis::test {

/// Each target defines this. It may throw InputError, and nothing else.
void fuzz(const std::string& input);

inline void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

}  // namespace portcullis::test

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming): libFuzzer's entry
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    portcullis::test::fuzz({data, data + size});
  } catch (const portcullis::InputError&) {
    return 0;
  }
  return 0;
}
