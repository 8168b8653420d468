#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace portcullis {

/// `kubectl apply` keeps a copy of each object in an annotation, with every quote escaped, which
/// takes longer to parse than all the rest of a review. This gives the JSON with that annotation's
/// values emptied, or nothing if that would gain nothing.
std::optional<std::string> without_last_applied(std::string_view json);

}  // namespace portcullis
