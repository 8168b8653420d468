#pragma once

#include <string>

#include "base/json_document.hpp"
#include "base/json_writer.hpp"
#include "sources/kube/api_client.hpp"

namespace portcullis {

/// An object that the keeper looks after, as it was when it was read. Throws NetworkError.
class KeptObject {
 public:
  KeptObject(ApiClient& client, std::string path);

  /// Null if there is no such object.
  [[nodiscard]] Json root() const { return document_.root(); }
  /// How another object names this one as its owner. Throws if there is no such object.
  [[nodiscard]] JsonValue owner_reference() const;
  [[nodiscard]] bool is_owned_by(const KeptObject& owner) const;

  /// A strategic merge patch. Both of these fail if the object has changed since it was read.
  void merge(JsonValue change) const;
  /// Unlike a POST, an apply can be authorized by name even when it creates.
  void apply(JsonValue object) const;

 private:
  void patch(JsonValue body, std::string type, const std::string& query) const;

  ApiClient* client_;
  std::string path_;
  JsonDocument document_;
};

}  // namespace portcullis
