#include "keeper/keeper.hpp"

#include <fmt/format.h>

#include "base/crypto.hpp"
#include "base/http_status.hpp"
#include "base/log.hpp"
#include "keeper/registration.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

constexpr std::string_view registrations = "/apis/admissionregistration.k8s.io/v1";

/// Argo CD does not delete an object that has an owner, and needs no release record to delete one.
bool is_managed_by_argo(Json object) {
  return std::ranges::any_of(object.at("metadata.managedFields").items(), [](Json entry) {
    return entry["manager"].text().starts_with("argocd");
  });
}

/// The API server's error quotes the URL, token and all, and may be cut off anywhere.
std::string without_token(std::string text) {
  constexpr std::string_view endpoint = "/validate/";
  for (auto at = text.find(endpoint); at != std::string::npos; at = text.find(endpoint, at)) {
    at += endpoint.size();
    text.replace(at, text.find_first_not_of("0123456789abcdef", at) - at, "TOKEN");
  }
  return text;
}

}  // namespace

void Keeper::keep() {
  const Registration validating(*client_, validating_path(), "/validate/");
  const bool armed = validating.is_armed();
  // An outage may have begun and ended while no keeper ran, so a first look counts as one.
  const Exposure exposure = armed && answered_ != true ? Exposure::Ongoing : Exposure::None;
  const Trust wanted = keep_secret(validating.trust(), exposure);
  const bool changed = validating.update(wanted);
  if (!options_.preflight_registration.empty()) {
    static_cast<void>(Registration(*client_, preflight_path(), "/preflight/").update(wanted));
  }
  if (changed) {
    // A probe says nothing until the API server has loaded the change.
    return;
  }
  // Arming is for good, and what was armed follows the chart even while the server is down.
  if (armed) {
    validating.arm();
  }
  if (validating.can_be_armed()) {
    const auto outage = find_outage(validating);
    note_outage(outage);
    // Ready pods are no reason to arm: a later upgrade could make these webhooks fail closed.
    if (!armed && !outage && validating.has_probe()) {
      validating.arm();
      log::write(log::Level::Info, "armed");
    }
  }
}

Trust Keeper::keep_secret(const Trust& registered, Exposure exposure) const {
  const KeptObject secret(*client_, namespace_path() + "/secrets/" + path_segment(options_.secret));
  SecretData current;
  for (const auto& [key, value] : secret.root()["data"].members()) {
    current.emplace(key, base64_decode(value.text()).value_or(""));
  }
  const SecretData next = rotate(current, registered, options_.rotation, wall_now(), exposure);
  // A restore from a backup drops the owner.
  const bool orphaned = !options_.owner.empty() && !secret.root().at("metadata.ownerReferences");
  if (next != current || orphaned) {
    JsonValue object{{"apiVersion", "v1"},
                     {"kind", "Secret"},
                     {"metadata", JsonValue{{"name", options_.secret}, {"namespace", options_.ns}}},
                     {"data", JsonValue::object()}};
    if (!options_.owner.empty()) {
      object["metadata"]["ownerReferences"].push_back(
          KeptObject(*client_, deployment_path()).owner_reference());
    }
    for (const auto& [key, value] : current) {
      object["data"][key] = nullptr;
    }
    for (const auto& [key, value] : next) {
      object["data"][key] = base64_encode(value);
    }
    // An apply would leave the keys that another writer owns, as whatever restored the Secret does.
    if (secret.root()) {
      secret.merge(std::move(object));
    } else {
      secret.apply(std::move(object));
    }
  }
  Trust wanted = trust_for(next);
  if (options_.rotation.without_token) {
    // Replicas that have not been replaced yet still require it, and the new ones do not mind it.
    wanted.token = registered.token;
  }
  return wanted;
}

std::optional<std::string> Keeper::find_outage(const Registration& registration) const {
  if (!registration.has_probe()) {
    const KeptObject deployment(*client_, deployment_path());
    return deployment.root().at("status.readyReplicas").integer() > 0
               ? std::nullopt
               : std::optional<std::string>("no replica is ready");
  }
  // Ready pods prove too little: a firewall or a certificate can stand between them and the caller.
  const ApiReply reply =
      client_->call({.method = "PATCH",
                     .path = fmt::format("{}/serviceaccounts/{}?dryRun=All", namespace_path(),
                                         path_segment(options_.service_account)),
                     .body = R"({"metadata": {"labels": {"portcullis.internal/probe": "true"}}})",
                     .content_type = "application/merge-patch+json"});
  if (reply.status == http_status::ok) {
    return std::nullopt;
  }
  if (reply.body.find("probe.portcullis.internal") == std::string::npos) {
    throw NetworkError(fmt::format("probing the server: {}", reply.problem()));
  }
  return without_token(reply.problem());
}

void Keeper::note_outage(const std::optional<std::string>& outage) {
  if (std::exchange(answered_, !outage) == !outage) {
    return;
  }
  if (outage) {
    log::write(log::Level::Warn, "server unreachable", {{"reason", *outage}});
  } else {
    log::write(log::Level::Info, "server reachable");
  }
}

void Keeper::adopt_dependents() const {
  if (options_.dependents.empty()) {
    return;
  }
  std::vector<std::string> paths = options_.dependents;
  paths.push_back(validating_path());
  if (!options_.preflight_registration.empty()) {
    paths.push_back(preflight_path());
  }
  const KeptObject owner(*client_, namespace_path());
  for (const std::string& path : paths) {
    const KeptObject dependent(*client_, path);
    if (dependent.root() && !dependent.is_owned_by(owner) &&
        !is_managed_by_argo(dependent.root())) {
      JsonValue change;
      change["metadata"]["ownerReferences"].push_back(owner.owner_reference());
      dependent.merge(std::move(change));
    }
  }
}

std::string Keeper::validating_path() const {
  return fmt::format("{}/validatingwebhookconfigurations/{}", registrations,
                     path_segment(options_.validating_registration));
}

std::string Keeper::preflight_path() const {
  return fmt::format("{}/mutatingwebhookconfigurations/{}", registrations,
                     path_segment(options_.preflight_registration));
}

std::string Keeper::namespace_path() const {
  return "/api/v1/namespaces/" + path_segment(options_.ns);
}

std::string Keeper::deployment_path() const {
  return fmt::format("/apis/apps/v1/namespaces/{}/deployments/{}", path_segment(options_.ns),
                     path_segment(options_.owner));
}

}  // namespace portcullis
