#pragma once

#include <cstdint>
#include <string_view>

#include "portcullis/json.hpp"
#include "portcullis/rule.hpp"

namespace portcullis {

/// One request in an API server's audit log. It owns none of its text.
struct AuditEvent {
  /// The authorizer's. An escalation is `Allow` with code 403, and a refused impersonation is
  /// `None` with code 403; for both, only `message` says what was missing.
  enum class Decision : std::uint8_t { None, Allow, Forbid };

  /// Whom the request was authorized as, which is the impersonated user if there is one.
  std::string_view user{};
  /// An array of strings. GKE logs none.
  Json groups{};
  /// Who really sent it, if that is not `user`.
  std::string_view impersonator{};
  Json impersonator_groups{};

  std::string_view verb{};
  std::string_view api_group{};
  /// As a rule names it, such as "pods/log". Empty for a non-resource URL.
  std::string_view resource{};
  std::string_view ns{};
  /// The object's, even for a `create`, whose name the authorizer never sees.
  std::string_view name{};
  /// With its query. GKE logs one only for a non-resource URL.
  std::string_view uri{};
  /// The bodies of the request and of its answer, at the levels that log them.
  Json body{};
  Json answer{};

  Decision decision = Decision::None;
  /// Such as `RBAC: allowed by RoleBinding "a/b" of Role "a" to User "ann"`.
  std::string_view reason{};
  std::int64_t code = 0;
  std::string_view message{};
  /// When it was received, in RFC 3339.
  std::string_view time{};

  /// The part of `uri` that nonResourceURLs are matched against.
  [[nodiscard]] std::string_view path() const { return uri.substr(0, uri.find('?')); }
  /// Whether the authorizer saw `name`, so that a rule with resourceNames can allow the request.
  [[nodiscard]] bool is_by_name() const {
    return !name.empty() && (verb != "create" || resource.find('/') != std::string_view::npos);
  }
  /// The narrowest rule that allows the request.
  [[nodiscard]] RuleList permission() const {
    const std::string_view url = path();
    const Rule rule = resource.empty() ? Rule{.non_resource_urls = {&url, 1}, .verbs = {&verb, 1}}
                                       : Rule{.api_groups = {&api_group, 1},
                                              .resources = {&resource, 1},
                                              .resource_names = {&name, is_by_name() ? 1U : 0U},
                                              .verbs = {&verb, 1}};
    return RuleList({&rule, 1});
  }
};

}  // namespace portcullis
