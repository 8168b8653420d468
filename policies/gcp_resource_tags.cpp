// spec.platform.gcp.resourceTags can be set only at creation, so a mistake in it lasts for the
// cluster's life. The messages are HyperShift's and the API server's, since people search for them.
#include <fmt/format.h>

#include <set>

#include "built_in.hpp"

namespace portcullis::policies {
namespace {

constexpr std::string_view tags_path = "spec.platform.gcp.resourceTags";
constexpr std::size_t most_tags = 50;
constexpr std::size_t longest_text = 63;
constexpr std::size_t longest_parent = 32;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_alphanumeric(char c) { return is_digit(c) || is_lower(c) || (c >= 'A' && c <= 'Z'); }

bool is_word(std::string_view text, std::string_view also_inside) {
  return is_alphanumeric(text.front()) && is_alphanumeric(text.back()) &&
         std::ranges::all_of(text, [&](char c) {
           return is_alphanumeric(c) || also_inside.find(c) != std::string_view::npos;
         });
}

bool is_organization(std::string_view id) {
  return !id.empty() && id.front() != '0' && std::ranges::all_of(id, is_digit);
}

bool is_project(std::string_view id) {
  constexpr std::size_t shortest = 6;
  constexpr std::size_t longest = 30;
  return id.size() >= shortest && id.size() <= longest && is_lower(id.front()) &&
         id.back() != '-' &&
         std::ranges::all_of(id, [](char c) { return is_lower(c) || is_digit(c) || c == '-'; });
}

class TagCheck {
 public:
  TagCheck(Json cluster, Findings& findings) : cluster_(cluster), findings_(findings) {}

  void run() {
    if (!has_sound_path()) {
      return;
    }
    const Json list = cluster_.at(tags_path);
    const auto tags = list.items();
    if (list && tags.empty()) {
      deny(tags_path, "resourceTags in body should have at least 1 items", "Leave the field out");
    }
    if (tags.size() > most_tags) {
      deny(tags_path,
           fmt::format("resourceTags: Too many: {}: must have at most {} items", tags.size(),
                       most_tags),
           "Remove " + count_of(tags.size() - most_tags, "tag"));
    }
    for (std::size_t i = 0; i < std::min(tags.size(), 2 * most_tags); ++i) {
      check_tag(indexed(tags_path, i), tags[i]);
    }
  }

 private:
  void deny(std::string_view field, std::string message, std::string advice) {
    std::string key = fmt::format("{} {}", field, message);
    findings_.push_back({.field = std::string(field),
                         .message = std::move(message),
                         .fixes = {{std::move(advice)}},
                         .violation = Violation{{std::move(key)}}});
  }

  bool has_type(std::string_view field, Json value, Json::Type type, std::string_view type_name) {
    if (value && value.type() != type) {
      deny(field, fmt::format("must be of type {}", type_name),
           type == Json::Type::String ? "Put the value in quotes" : "Correct its type");
      return false;
    }
    return true;
  }

  bool has_sound_path() {
    for (const std::string_view path : {"spec", "spec.platform", "spec.platform.gcp"}) {
      if (!has_type(path, cluster_.at(path), Json::Type::Object, "object")) {
        return false;
      }
    }
    return has_type(tags_path, cluster_.at(tags_path), Json::Type::Array, "array");
  }

  /// The member's text, if it has any to check further.
  std::optional<std::string_view> text_of(const std::string& field, std::string_view name, Json tag,
                                          std::size_t longest) {
    const Json value = tag[name];
    if (!value) {
      deny(field, fmt::format("{}: Required value", name), fmt::format("Give the tag a {}", name));
    } else if (has_type(field, value, Json::Type::String, "string")) {
      if (value.text().empty()) {
        deny(field, fmt::format("{} in body should be at least 1 chars long", name), "Fill it in");
        return std::nullopt;
      }
      if (value.text().size() > longest) {
        deny(field, fmt::format("{}: Too long: may not be more than {} bytes", name, longest),
             "Shorten it");
      }
      return value.text();
    }
    return std::nullopt;
  }

  void check_tag(const std::string& path, Json tag) {
    if (!has_type(path, tag, Json::Type::Object, "object")) {
      return;
    }
    const auto correct = [](std::string_view text) {
      return fmt::format("Correct \"{}\"", printable(text, longest_text));
    };
    const std::string key_field = path + ".key";
    if (const auto key = text_of(key_field, "key", tag, longest_text)) {
      if (!is_word(*key, "._-")) {
        deny(key_field,
             "key must start and end with an ASCII letter or digit and contain only ASCII letters, "
             "digits, '.', '_' or '-'",
             correct(*key));
      }
      if (!keys_.insert(*key).second) {
        deny(key_field, "resourceTags keys must be unique across all parents",
             fmt::format("Keep one tag with the key \"{}\"", printable(*key, longest_text)));
      }
    }
    const std::string value_field = path + ".value";
    if (const auto value = text_of(value_field, "value", tag, longest_text);
        value && !is_word(*value, " _-.@%=+:,*#&()[]{}")) {
      deny(value_field,
           "value must start and end with an ASCII letter or digit and contain only ASCII letters, "
           "digits, spaces or the characters _-.@%=+:,*#&()[]{}",
           correct(*value));
    }
    if (tag["parentID"]) {
      check_parent(path + ".parentID", tag);
    }
  }

  void check_parent(const std::string& field, Json tag) {
    const auto parent = text_of(field, "parentID", tag, longest_parent);
    if (!parent || is_organization(*parent)) {
      return;
    }
    const std::string_view project = cluster_.at("spec.platform.gcp.project").text();
    const std::string advice =
        fmt::format("Use the organization's number, or leave parentID out for the project {}",
                    printable(project));
    if (!is_project(*parent)) {
      deny(field, "parentID must be a numeric organization ID or a valid GCP project ID", advice);
    }
    if (*parent != project) {
      deny(field, "resourceTags parentID must be an organization ID or the GCP platform project",
           advice);
    }
  }

  Json cluster_;
  Findings& findings_;
  std::set<std::string_view> keys_;
};

void check_unchanged(Json tags, Json old_tags, Findings& findings) {
  if (tags != old_tags) {
    findings.push_back({.field = std::string(tags_path),
                        .message = tags && old_tags
                                       ? "resourceTags are immutable"
                                       : "resourceTags may only be configured during installation",
                        .fixes = {{old_tags ? "Restore the tags, in their order; other tags need a "
                                              "new HostedCluster"
                                            : "Remove the tags; they need a new HostedCluster"}}});
  }
}

void advise_on_creation(const std::vector<Json>& tags, Findings& findings) {
  if (tags.size() == most_tags) {
    findings.push_back({.severity = Severity::Warn,
                        .field = std::string(tags_path),
                        .message = "50 tags fill every slot that GCP gives a resource, and leave "
                                   "none for anyone else",
                        .fixes = {{"Use fewer tags; they cannot be changed later"}}});
  }
  const auto organizational =
      std::ranges::find_if(tags, [](Json tag) { return is_organization(tag["parentID"].text()); });
  if (organizational != tags.end()) {
    findings.push_back(
        {.severity = Severity::Warn,
         .field = indexed(tags_path, static_cast<std::size_t>(organizational - tags.begin())) +
                  ".parentID",
         .message = "an organization's tag can be attached only by those who hold Tag User on it",
         .fixes = {{"Grant roles/resourcemanager.tagUser on the tag to both service accounts that "
                    "attach this cluster's tags"}}});
  }
}

class GcpResourceTags final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& /*facts*/, Findings& findings) const override {
    const Json tags = review.object.json.at(tags_path);
    TagCheck(review.object.json, findings).run();
    if (review.old) {
      check_unchanged(tags, review.old.json.at(tags_path), findings);
    } else {
      advise_on_creation(tags.items(), findings);
    }
  }
};

}  // namespace

PolicyDefinition gcp_resource_tags() {
  return {.name = "gcp-resource-tags",
          .summary =
              "Denies GCP resourceTags that break a syntax, count, uniqueness, parent or "
              "immutability rule. Warns at 50 tags, and about an organization's tags.",
          .kinds = {Kind::HostedCluster},
          .make = make_policy<GcpResourceTags>};
}

}  // namespace portcullis::policies
