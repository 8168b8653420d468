#pragma once

#include <string>
#include <string_view>

#include "keeper/kept_object.hpp"
#include "keeper/rotation.hpp"

namespace portcullis {

/// A webhook configuration of the chart's, and the fields of it that the chart leaves to the
/// keeper.
class Registration {
 public:
  /// `endpoint` is the path that comes before the token, such as "/validate/".
  Registration(ApiClient& client, std::string path, std::string endpoint)
      : object_(client, std::move(path)), endpoint_(std::move(endpoint)) {}

  /// What its webhooks carry. One that an upgrade has just added carries nothing yet.
  [[nodiscard]] Trust trust() const;
  /// Returns whether there was anything to change.
  [[nodiscard]] bool update(const Trust& wanted) const;

  /// Whether it has the webhook that fails a probe when the server cannot be reached.
  [[nodiscard]] bool has_probe() const;
  /// Whether the chart leaves the arming of its webhooks to the keeper.
  [[nodiscard]] bool can_be_armed() const;
  /// Whether any write is sent to a webhook that the chart registers without rules.
  [[nodiscard]] bool is_armed() const;
  /// Adds the rules and match conditions in the chart's annotation, if they are not there.
  void arm() const;

 private:
  [[nodiscard]] Json webhook(std::string_view name) const;
  [[nodiscard]] Trust trust_of(Json webhook) const;
  [[nodiscard]] JsonDocument arming() const;

  KeptObject object_;
  std::string endpoint_;
};

}  // namespace portcullis
