#pragma once

#include <string>
#include <utility>

#include "sources/http/http_client.hpp"

namespace portcullis {

/// A failure that will stay until somebody acts.
struct CurableError : NetworkError {
  CurableError(const std::string& what, std::string cure)
      : NetworkError(what), remedy(std::move(cure)) {}

  /// What to do, as a sentence without its full stop.
  std::string remedy;
};

/// The registry wants other credentials.
struct AccessRefused : CurableError {
  explicit AccessRefused(const std::string& what)
      : CurableError(what,
                     "Check the image's name, and that the pull secret has an entry that may pull "
                     "it") {}
};

}  // namespace portcullis
