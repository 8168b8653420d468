#include "sources/logs/audit_decoder.hpp"

#include <array>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "base/json_element.hpp"
#include "portcullis/text.hpp"
#include "sources/logs/record_splitter.hpp"

namespace portcullis {
namespace {

namespace dom = simdjson::dom;

/// The members of a record that matter, in any of the formats.
struct Fields {
  Json id, stage, verb, uri, time;
  Json user, impersonated, object, status, annotations, body, answer;
  /// Where an export keeps the event, as a string.
  Json wrapped, properties;
  Json gke_payload, gke_labels, gke_time;
};

/// Capitalized names are the columns of Azure's AKSAudit table.
constexpr auto field_names = std::to_array<std::pair<std::string_view, Json Fields::*>>({
    {"auditID", &Fields::id},
    {"stage", &Fields::stage},
    {"requestURI", &Fields::uri},
    {"verb", &Fields::verb},
    {"user", &Fields::user},
    {"impersonatedUser", &Fields::impersonated},
    {"objectRef", &Fields::object},
    {"responseStatus", &Fields::status},
    {"requestReceivedTimestamp", &Fields::time},
    {"annotations", &Fields::annotations},
    {"requestObject", &Fields::body},
    {"responseObject", &Fields::answer},
    {"AuditId", &Fields::id},
    {"Stage", &Fields::stage},
    {"RequestUri", &Fields::uri},
    {"Verb", &Fields::verb},
    {"User", &Fields::user},
    {"ImpersonatedUser", &Fields::impersonated},
    {"ObjectRef", &Fields::object},
    {"ResponseStatus", &Fields::status},
    {"RequestReceivedTime", &Fields::time},
    {"Annotations", &Fields::annotations},
    {"RequestObject", &Fields::body},
    {"ResponseObject", &Fields::answer},
    {"message", &Fields::wrapped},
    {"@message", &Fields::wrapped},  // CloudWatch Logs Insights
    {"log_s", &Fields::wrapped},     // Azure's AzureDiagnostics table
    {"properties", &Fields::properties},
    {"protoPayload", &Fields::gke_payload},
    {"labels", &Fields::gke_labels},
    {"timestamp", &Fields::gke_time},
});

/// One pass over the record, where a look-up of each field would make many.
Fields fields_of(Json record) {
  Fields fields;
  if (dom::object members; record && to_element(record).get(members) == simdjson::SUCCESS) {
    for (const auto [key, value] : members) {
      const auto* known =
          std::ranges::find(field_names, key, &decltype(field_names)::value_type::first);
      if (known != field_names.end()) {
        fields.*known->second = to_json(value);
      }
    }
  }
  return fields;
}

constexpr std::string_view reason_key = "authorization.k8s.io/reason";

AuditEvent::Decision decision_in(Json annotations) {
  const std::string_view decision = annotations["authorization.k8s.io/decision"].text();
  if (decision == "allow") {
    return AuditEvent::Decision::Allow;
  }
  return decision == "forbid" ? AuditEvent::Decision::Forbid : AuditEvent::Decision::None;
}

/// GKE logs gRPC's status codes.
std::int64_t http_code(std::int64_t grpc_code) {
  static constexpr std::array<std::int64_t, 17> codes{200, 499, 500, 400, 504, 404, 409, 403, 429,
                                                      400, 409, 400, 501, 500, 503, 500, 401};
  const auto index = static_cast<std::size_t>(grpc_code);
  return index < codes.size() ? codes.at(index) : 500;
}

/// Reads "core/v1/namespaces/a/pods/b/log" into `event`, and returns the subresource.
std::string_view read_gke_resource(std::string_view path, AuditEvent& event) {
  const std::string_view group = take_until(path, '/');
  event.api_group = group == "core" ? "" : group;
  take_until(path, '/');  // The version.
  event.resource = take_until(path, '/');
  event.name = take_until(path, '/');
  if (event.resource == "namespaces") {
    event.ns = event.name;
    if (!path.empty() && path != "status" && path != "finalize") {
      event.resource = take_until(path, '/');
      event.name = take_until(path, '/');
    }
  }
  return take_until(path, '/');
}

}  // namespace

class AuditDecoder::State {
 public:
  explicit State(Sink sink) : sink_(std::move(sink)) {}

  bool add(Line line) {
    // Nearly every line is one whole event, which needs no splitting.
    if (splitter.is_between_records() && line.ends && line.text.starts_with('{') &&
        line.text.ends_with('}') && read_record(line.text)) {
      return true;
    }
    bool found = false;
    splitter.add(line, [&](std::string_view record) {
      const bool is_event = read_record(record);
      foreign += is_event ? 0 : 1;
      found = found || is_event;
    });
    return found;
  }

  RecordSplitter splitter;
  std::size_t events = 0;
  std::size_t foreign = 0;

 private:
  /// Null if `text` is not JSON. The result lives until the next record.
  Json parse(std::string_view text) {
    if (documents_in_use_ == documents_.size()) {
      documents_.emplace_back();
    }
    dom::element root;
    const auto error =
        parser_.parse_into_document(documents_[documents_in_use_++], text.data(), text.size())
            .get(root);
    return error == simdjson::SUCCESS ? to_json(root) : Json();
  }

  /// Exports keep some objects as strings of JSON.
  Json unquoted(Json value) { return value.text().starts_with('{') ? parse(value.text()) : value; }

  bool read_record(std::string_view text) {
    documents_in_use_ = 0;
    Fields fields = fields_of(parse(text));
    if (!fields.verb && (fields.wrapped || fields.properties)) {
      fields = fields_of(unquoted(fields.wrapped ? fields.wrapped : fields.properties["log"]));
    }
    const AuditEvent event = fields.gke_payload ? from_gke(fields) : from_event(fields);
    if (event.verb.empty() || (event.resource.empty() && event.uri.empty())) {
      return false;
    }
    if (is_first_answer(fields.stage.text(), fields.id.text())) {
      ++events;
      sink_(event);
    }
    return true;
  }

  AuditEvent from_event(const Fields& fields) {
    const Json sender = unquoted(fields.user);
    const Json impersonated = unquoted(fields.impersonated);
    const bool impersonates = !impersonated["username"].text().empty();
    const Json user = impersonates ? impersonated : sender;
    const Json object = unquoted(fields.object);
    const Json status = unquoted(fields.status);
    const Json annotations = unquoted(fields.annotations);
    // An access log has verbs and URIs too, but no stage.
    return {.user = user["username"].text(),
            .groups = user["groups"],
            .impersonator = impersonates ? sender["username"].text() : "",
            .impersonator_groups = impersonates ? sender["groups"] : Json(),
            .verb = fields.stage ? fields.verb.text() : "",
            .api_group = object["apiGroup"].text(),
            .resource = joined(object["resource"].text(), object["subresource"].text()),
            .ns = object["namespace"].text(),
            .name = object["name"].text(),
            .uri = fields.uri.text(),
            .body = unquoted(fields.body),
            .answer = unquoted(fields.answer),
            .decision = decision_in(annotations),
            .reason = annotations[reason_key].text(),
            .code = status["code"].integer(),
            .message = status["message"].text(),
            .time = fields.time.text()};
  }

  AuditEvent from_gke(const Fields& fields) {
    const Json payload = fields.gke_payload;
    if (payload["serviceName"].text() != "k8s.io") {
      return {};
    }
    const std::string_view sender = payload.at("authenticationInfo.principalEmail").text();
    const std::string_view impersonated = payload.at("authenticationInfo.authoritySelector").text();
    // "io.k8s.core.v1.pods.list", or "io.k8s.get" for a non-resource URL.
    const std::string_view method = payload["methodName"].text();
    const std::size_t last_dot = method.rfind('.');
    AuditEvent event{.user = impersonated.empty() ? sender : impersonated,
                     .impersonator = impersonated.empty() ? "" : sender,
                     .verb = method.substr(last_dot + 1),
                     .body = payload["request"],
                     .answer = payload["response"],
                     .decision = decision_in(fields.gke_labels),
                     .reason = fields.gke_labels[reason_key].text(),
                     .code = http_code(payload.at("status.code").integer()),
                     .message = payload.at("status.message").text(),
                     .time = fields.gke_time.text()};
    const std::string_view path = payload["resourceName"].text();
    if (method.substr(0, last_dot) == "io.k8s") {
      event.uri = joined_.assign(path.starts_with('/') ? "" : "/").append(path);
    } else {
      const std::string_view subresource = read_gke_resource(path, event);
      event.resource = joined(event.resource, subresource);
    }
    return event;
  }

  std::string_view joined(std::string_view resource, std::string_view subresource) {
    return subresource.empty() ? resource
                               : joined_.assign(resource).append("/").append(subresource);
  }

  /// A request has no decision when it is received. A watch is logged when its answer starts, and
  /// again when it ends, if it has.
  bool is_first_answer(std::string_view stage, std::string_view id) {
    constexpr std::size_t most_open_requests = 200'000;
    if (stage == "ResponseStarted") {
      if (open_requests_.size() == most_open_requests) {
        open_requests_.clear();
      }
      open_requests_.insert(hash_text(id));
      return true;
    }
    return stage != "RequestReceived" && (id.empty() || open_requests_.erase(hash_text(id)) == 0);
  }

  Sink sink_;
  dom::parser parser_;
  std::deque<dom::document> documents_;
  std::size_t documents_in_use_ = 0;
  std::string joined_;
  boost::unordered_flat_set<std::size_t> open_requests_;
};

AuditDecoder::AuditDecoder(Sink sink) : state_(std::make_unique<State>(std::move(sink))) {}
AuditDecoder::~AuditDecoder() = default;

bool AuditDecoder::add(Line line) { return state_->add(line); }
void AuditDecoder::finish() { state_->splitter.abandon(); }

std::size_t AuditDecoder::events() const { return state_->events; }
std::size_t AuditDecoder::skipped() const { return state_->foreign + state_->splitter.skipped(); }

}  // namespace portcullis
