#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <string>
#include <string_view>

#include "portcullis/text.hpp"

namespace portcullis {

struct TextHash {
  using is_transparent = void;
  using is_avalanching = void;
  std::size_t operator()(std::string_view text) const noexcept { return hash_text(text); }
};

/// A hash map that is searched by `string_view` without a copy.
template <typename Value, typename Key = std::string>
using StringMap = boost::unordered_flat_map<Key, Value, TextHash, std::equal_to<>>;

template <typename Value, typename Key>
const Value* find_in(const StringMap<Value, Key>& map, std::string_view key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

}  // namespace portcullis
