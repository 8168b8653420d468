#include "keeper/registration.hpp"

#include "base/crypto.hpp"

namespace portcullis {
namespace {

bool has_all(Json list, Json wanted) {
  const std::vector<Json> present = list.items();
  return std::ranges::all_of(
      wanted.items(), [&](Json item) { return std::ranges::find(present, item) != present.end(); });
}

}  // namespace

Trust Registration::trust() const {
  for (const Json each : object_.root()["webhooks"].items()) {
    if (Trust trust = trust_of(each); trust != Trust()) {
      return trust;
    }
  }
  return {};
}

bool Registration::update(const Trust& wanted) const {
  const std::string path = endpoint_ + wanted.token;
  const bool sets_bundle = !wanted.ca_bundle.empty();
  JsonValue changes;
  for (const Json each : object_.root()["webhooks"].items()) {
    const Json service = each.at("clientConfig.service");
    if (!service || (service["path"].text() == path &&
                     (!sets_bundle || trust_of(each).ca_bundle == wanted.ca_bundle))) {
      continue;
    }
    JsonValue config{{"service", JsonValue{{"path", path}}}};
    if (sets_bundle) {
      config["caBundle"] = base64_encode(wanted.ca_bundle);
    }
    changes.push_back(JsonValue{{"name", each["name"].text()}, {"clientConfig", config}});
  }
  if (!changes.empty()) {
    object_.merge({{"webhooks", changes}});
  }
  return !changes.empty();
}

bool Registration::has_probe() const {
  return static_cast<bool>(webhook("probe.portcullis.internal"));
}

bool Registration::can_be_armed() const { return !arming().root().items().empty(); }

bool Registration::is_armed() const {
  const JsonDocument additions = arming();
  return std::ranges::any_of(additions.root().items(), [&](Json addition) {
    return addition["rules"] && webhook(addition["name"].text())["rules"];
  });
}

void Registration::arm() const {
  const JsonDocument additions = arming();
  const auto is_made = [&](Json addition) {
    const Json live = webhook(addition["name"].text());
    return has_all(live["rules"], addition["rules"]) &&
           has_all(live["matchConditions"], addition["matchConditions"]);
  };
  if (!std::ranges::all_of(additions.root().items(), is_made)) {
    object_.merge({{"webhooks", editable(additions.root())}});
  }
}

Json Registration::webhook(std::string_view name) const {
  const std::vector<Json> webhooks = object_.root()["webhooks"].items();
  const auto found =
      std::ranges::find(webhooks, name, [](Json each) { return each["name"].text(); });
  return found == webhooks.end() ? Json() : *found;
}

Trust Registration::trust_of(Json webhook) const {
  const std::string_view path = webhook.at("clientConfig.service.path").text();
  return {base64_decode(webhook.at("clientConfig.caBundle").text()).value_or(""),
          std::string(path.starts_with(endpoint_) ? path.substr(endpoint_.size()) : "")};
}

JsonDocument Registration::arming() const {
  const Json text = object_.root().at("metadata.annotations")["portcullis.internal/arming"];
  return JsonDocument(std::string(text ? text.text() : "[]"));
}

}  // namespace portcullis
