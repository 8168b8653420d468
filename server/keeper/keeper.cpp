#include "keeper/keeper.hpp"

#include <fmt/format.h>

#include "base/crypto.hpp"
#include "base/http_status.hpp"
#include "base/json_document.hpp"
#include "base/json_writer.hpp"
#include "base/log.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

/// Its root is null if there is no such object.
JsonDocument get(ApiClient& client, const std::string& path) {
  const ApiReply reply = client.call({.path = path});
  if (reply.status != http_status::ok && reply.status != http_status::not_found) {
    throw NetworkError(fmt::format("reading {}: {}", path, reply.problem()));
  }
  return JsonDocument(reply.status == http_status::ok ? reply.body : "null");
}

void patch(ApiClient& client, const std::string& path, const std::string& query, std::string type,
           const JsonValue& body) {
  const ApiReply reply = client.call({.method = "PATCH",
                                      .path = path + "?fieldManager=portcullis-keeper" + query,
                                      .body = serialize(body),
                                      .content_type = std::move(type)});
  if (reply.status != http_status::ok && reply.status != http_status::created) {
    throw NetworkError(fmt::format("writing {}: {}", path, reply.problem()));
  }
  log::write(log::Level::Info, "updated", {{"path", path}});
}

class Registration {
 public:
  Registration(ApiClient& client, std::string_view resource, const std::string& name,
               std::string endpoint)
      : path_(fmt::format("/apis/admissionregistration.k8s.io/v1/{}/{}", resource,
                          path_segment(name))),
        endpoint_(std::move(endpoint)),
        document_(get(client, path_)) {}

  /// What its first webhook carries.
  [[nodiscard]] Trust trust() const {
    const auto webhooks = document_.root()["webhooks"].items();
    return webhooks.empty() ? Trust() : trust_of(webhooks.front());
  }

  void update(ApiClient& client, const Trust& wanted) const {
    JsonValue changes;
    for (const Json webhook : document_.root()["webhooks"].items()) {
      const Json service = webhook.at("clientConfig.service");
      const std::string path = endpoint_ + wanted.token;
      const bool sets_bundle = !wanted.ca_bundle.empty();
      if (!service || (service["path"].text() == path &&
                       (!sets_bundle || trust_of(webhook).ca_bundle == wanted.ca_bundle))) {
        continue;
      }
      JsonValue config{{"service", JsonValue{{"path", path}}}};
      if (sets_bundle) {
        config["caBundle"] = base64_encode(wanted.ca_bundle);
      }
      changes.push_back(JsonValue{{"name", webhook["name"].text()}, {"clientConfig", config}});
    }
    if (!changes.empty()) {
      const std::string_view version = document_.root().at("metadata.resourceVersion").text();
      patch(client, path_, "", "application/strategic-merge-patch+json",
            {{"metadata", JsonValue{{"resourceVersion", version}}}, {"webhooks", changes}});
    }
  }

 private:
  [[nodiscard]] Trust trust_of(Json webhook) const {
    const std::string_view path = webhook.at("clientConfig.service.path").text();
    return {base64_decode(webhook.at("clientConfig.caBundle").text()).value_or(""),
            std::string(path.starts_with(endpoint_) ? path.substr(endpoint_.size()) : "")};
  }

  std::string path_;
  std::string endpoint_;
  JsonDocument document_;
};

JsonValue secret_object(ApiClient& client, const KeeperOptions& options, Json old,
                        const SecretData& data) {
  JsonValue metadata{{"name", options.secret}, {"namespace", options.ns}};
  if (old) {
    metadata["resourceVersion"] = old.at("metadata.resourceVersion").text();
  }
  if (!options.owner.empty()) {
    const JsonDocument owner =
        get(client, fmt::format("/apis/apps/v1/namespaces/{}/deployments/{}",
                                path_segment(options.ns), path_segment(options.owner)));
    if (!owner.root()) {
      throw NetworkError(fmt::format("the Deployment {} is gone", options.owner));
    }
    metadata["ownerReferences"].push_back(
        JsonValue{{"apiVersion", "apps/v1"},
                  {"kind", "Deployment"},
                  {"name", options.owner},
                  {"uid", owner.root().at("metadata.uid").text()}});
  }
  JsonValue encoded = JsonValue::object();
  for (const auto& [key, value] : data) {
    encoded[key] = base64_encode(value);
  }
  return {{"apiVersion", "v1"}, {"kind", "Secret"}, {"metadata", metadata}, {"data", encoded}};
}

}  // namespace

void keep_credentials(ApiClient& client, const KeeperOptions& options) {
  std::vector<Registration> registrations;
  registrations.emplace_back(client, "validatingwebhookconfigurations",
                             options.validating_registration, "/validate/");
  if (!options.preflight_registration.empty()) {
    registrations.emplace_back(client, "mutatingwebhookconfigurations",
                               options.preflight_registration, "/preflight/");
  }

  const std::string path = fmt::format("/api/v1/namespaces/{}/secrets/{}", path_segment(options.ns),
                                       path_segment(options.secret));
  const JsonDocument secret = get(client, path);
  SecretData current;
  for (const auto& [key, value] : secret.root()["data"].members()) {
    current.emplace(key, base64_decode(value.text()).value_or(""));
  }
  const SecretData next =
      rotate(current, registrations.front().trust(), options.rotation, wall_now());
  if (next != current) {
    // Unlike a POST, an apply can be authorized by name even when it creates.
    patch(client, path, "&force=true", "application/apply-patch+yaml",
          secret_object(client, options, secret.root(), next));
  }
  Trust wanted = trust_for(next);
  if (options.rotation.without_token) {
    // Replicas that have not been replaced yet still require it, and the new ones do not mind it.
    wanted.token = registrations.front().trust().token;
  }
  for (const Registration& registration : registrations) {
    registration.update(client, wanted);
  }
}

}  // namespace portcullis
