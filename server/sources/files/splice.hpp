#pragma once

#include <span>
#include <string>
#include <vector>

#include "portcullis/finding.hpp"
#include "sources/files/origin.hpp"

namespace portcullis {

/// Text to put in place of some bytes of a file.
struct Splice {
  yaml::Span span;
  std::string text;
  /// The text that it depends on, which no other fix may change at the same time.
  yaml::Span claim;
};

/// How to make a fix's edits in a file, in the file's own style.
struct SplicePlan {
  std::vector<Splice> splices{};
  /// Why they cannot be made; there are then no splices.
  std::string refusal{};
};

/// `origin` is that of `object`. An edit of another object, or one that adds rules, is refused.
SplicePlan plan_splices(const Origin& origin, const ObjectRef& object, std::span<const Edit> edits);

/// The splices must not overlap.
std::string apply_splices(std::string_view text, std::vector<Splice> splices);

}  // namespace portcullis
