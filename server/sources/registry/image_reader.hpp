#pragma once

#include <functional>
#include <string_view>

#include "portcullis/images.hpp"
#include "sources/registry/repository.hpp"

namespace portcullis {

/// Receives a line for each step of a look-up. None holds a credential.
using Trace = std::function<void(std::string_view)>;

struct Reading {
  ImageFacts facts;
  /// Every name on the way was a digest, so the answer cannot change.
  bool immutable = false;
  /// It failed in a way that credentials might cure.
  bool refused = false;
};

/// Finds a CPO image and its labels as HyperShift does. Failures are returned, not thrown.
Reading read_image(const ImageQuery& query, const Keyring& keyring,
                   const std::vector<Mirror>& mirrors, const Repository::Connection& connection,
                   const Trace& trace);

}  // namespace portcullis
