#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "admission/evaluation.hpp"

namespace portcullis {

/// What the target of a request on the TLS port asks for, as in /validate/TOKEN?timeout=5s.
struct Route {
  /// Empty if it is neither /validate nor /preflight. The result refers to `target`.
  static std::optional<Route> of(std::string_view target);
  /// The target with which to pass a review on, so that its answer comes within `time`.
  static std::string relayed_target(std::string_view path, Clock::duration time);

  Stage stage = Stage::Validate;
  std::string_view path{};
  std::string_view token{};
  /// The caller's timeout, less a margin.
  Clock::duration time_to_answer{};
  bool relayed = false;
};

}  // namespace portcullis
