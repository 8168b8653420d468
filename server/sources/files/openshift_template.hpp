#pragma once

#include <optional>
#include <string>

#include "portcullis/json.hpp"
#include "portcullis/string_map.hpp"

namespace portcullis {

/// An OpenShift Template's parameters, filled in as `oc process` does when it is given no values.
class TemplateParameters {
 public:
  explicit TemplateParameters(Json openshift_template);

  /// One of the Template's objects as JSON, or nothing if it uses no parameter. A parameter with no
  /// default stands as its own name, so that objects which share it still find each other.
  [[nodiscard]] std::optional<std::string> fill(Json object) const;
  /// Whether `value` uses a parameter that has no default.
  [[nodiscard]] bool leaves_open(Json value) const;

 private:
  [[nodiscard]] std::string fill(std::string_view text, bool& open) const;

  StringMap<std::string> defaults_;
};

}  // namespace portcullis
