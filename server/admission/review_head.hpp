#pragma once

#include <optional>
#include <string_view>

#include "admission/response.hpp"

namespace portcullis {

/// What the start of a review says, for answering one that there is no room to parse. The API
/// server writes these fields before the objects.
struct ReviewHead {
  /// Empty unless `text` begins like an AdmissionReview. The result refers to it.
  static std::optional<ReviewHead> read(std::string_view text);

  ReviewId id;
  std::string_view user;
  /// It is a delete, or of a kind that is never refused.
  bool always_passes = false;
};

}  // namespace portcullis
