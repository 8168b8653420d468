#pragma once

#include <stdexcept>

namespace portcullis {

/// Something that the user supplied is wrong. The message names the cause and is fit to show.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Input that is past one of the stated size limits.
struct TooLarge : InputError {
  using InputError::InputError;
};

}  // namespace portcullis
