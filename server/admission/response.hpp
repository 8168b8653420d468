#pragma once

#include <string>
#include <string_view>

#include "admission/decode.hpp"
#include "admission/verdict.hpp"

namespace portcullis {

/// The AdmissionReview that gives the verdict.
std::string render_response(const ReviewId& id, const Verdict& verdict);

/// One that refuses for good, with an HTTP status code of its own.
std::string render_refusal(const ReviewId& id, int code, std::string_view message);

}  // namespace portcullis
