#pragma once

#include <cstddef>

namespace portcullis {

/// The first index below `count` at which `holds`, or else `count`. It is for long runs of bytes:
/// it tests a block at a time, with no early exit, which compilers turn into vector instructions.
template <std::size_t Block = 16, typename Predicate>
std::size_t find_first(std::size_t count, const Predicate& holds) {
  std::size_t index = 0;
  for (; index + Block <= count; index += Block) {
    unsigned char any = 0;
    for (std::size_t i = 0; i < Block; ++i) {
      any |= static_cast<unsigned char>(holds(index + i));
    }
    if (any != 0) {
      break;
    }
  }
  while (index < count && !holds(index)) {
    ++index;
  }
  return index;
}

}  // namespace portcullis
