#pragma once

#include <functional>
#include <string_view>

namespace portcullis {

/// Takes a report's text, one part after another, so that the whole is never in memory.
using Write = std::function<void(std::string_view)>;

}  // namespace portcullis
