#include "keeper/kept_object.hpp"

#include <fmt/format.h>

#include "base/http_status.hpp"
#include "base/log.hpp"

namespace portcullis {

KeptObject::KeptObject(ApiClient& client, std::string path)
    : client_(&client), path_(std::move(path)) {
  const ApiReply reply = client.call({.path = path_});
  if (reply.status != http_status::ok && reply.status != http_status::not_found) {
    throw NetworkError(fmt::format("reading {}: {}", path_, reply.problem()));
  }
  document_.parse(reply.status == http_status::ok ? reply.body : "null");
}

JsonValue KeptObject::owner_reference() const {
  if (!root()) {
    throw NetworkError(fmt::format("the owner {} is gone", path_));
  }
  return {{"apiVersion", root()["apiVersion"].text()},
          {"kind", root()["kind"].text()},
          {"name", root().at("metadata.name").text()},
          {"uid", root().at("metadata.uid").text()}};
}

bool KeptObject::is_owned_by(const KeptObject& owner) const {
  return std::ranges::any_of(root().at("metadata.ownerReferences").items(), [&](Json reference) {
    return reference["uid"].text() == owner.root().at("metadata.uid").text();
  });
}

void KeptObject::merge(JsonValue change) const {
  patch(std::move(change), "application/strategic-merge-patch+json", "");
}

void KeptObject::apply(JsonValue object) const {
  patch(std::move(object), "application/apply-patch+yaml", "&force=true");
}

void KeptObject::patch(JsonValue body, std::string type, const std::string& query) const {
  if (root()) {
    body["metadata"]["resourceVersion"] = root().at("metadata.resourceVersion").text();
  }
  const ApiReply reply = client_->call({.method = "PATCH",
                                        .path = path_ + "?fieldManager=portcullis-keeper" + query,
                                        .body = serialize(body),
                                        .content_type = std::move(type)});
  if (reply.status != http_status::ok && reply.status != http_status::created) {
    throw NetworkError(fmt::format("writing {}: {}", path_, reply.problem()));
  }
  log::write(log::Level::Info, "updated", {{"path", path_}});
}

}  // namespace portcullis
