#include "sources/registry/registry_settings.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// What follows `source` in the image's name, if the source covers it.
std::optional<std::string> remainder(const std::string& source, const Reference& image) {
  const std::string name = image.name();
  if (source.starts_with("*.") && image.host.ends_with(source.substr(1))) {
    return "/" + image.repository;
  }
  if (name == source || name.starts_with(source + "/")) {
    return name.substr(source.size());
  }
  return std::nullopt;
}

std::string read_location(const Settings& setting) {
  const std::string location = setting.text();
  try {
    Reference::parse((location.starts_with("*.") ? location.substr(2) : location) + "/image");
  } catch (const InputError&) {
    setting.fail("must be a registry, with or without a path, such as registry.example.com/ocp");
  }
  return location;
}

}  // namespace

std::vector<Mirror> read_mirror_sets(Json list) {
  std::vector<Mirror> mirrors;
  for (const Json set : list["items"].items()) {
    for (const Json entry : set.at("spec.imageDigestMirrors").items()) {
      Mirror& mirror = mirrors.emplace_back();
      mirror.source = entry["source"].text();
      mirror.never_contact_source = entry["mirrorSourcePolicy"].text() == "NeverContactSource";
      for (const Json location : entry["mirrors"].items()) {
        mirror.mirrors.emplace_back(location.text());
      }
    }
  }
  return mirrors;
}

std::vector<Reference> locations_of(const Reference& image, std::vector<Mirror> mirrors) {
  std::ranges::stable_sort(mirrors, std::greater(),
                           [](const Mirror& m) { return m.source.size(); });
  const std::string version = image.text().substr(image.name().size());
  std::vector<Reference> locations;
  bool use_source = true;
  for (const Mirror& mirror : mirrors) {
    if (const auto rest = remainder(mirror.source, image)) {
      use_source = use_source && (!mirror.never_contact_source || mirror.mirrors.empty());
      for (const std::string& location : mirror.mirrors) {
        locations.push_back(Reference::parse(std::string(location).append(*rest).append(version)));
      }
    }
  }
  if (use_source) {
    locations.push_back(image);
  }
  return locations;
}

RegistrySettings::RegistrySettings(const Settings& settings) : ca_file(settings["caFile"].text()) {
  try {
    ca = ca_file.empty() ? "" : read_text(ca_file).text;
  } catch (const InputError& error) {
    settings["caFile"].fail(error.what());
  }
  if (!ca_file.empty() && ca.find("-----END CERTIFICATE-----") == std::string::npos) {
    settings["caFile"].fail("the file holds no PEM certificate");
  }
  for (const Settings& host : settings["allowHosts"].items()) {
    if (allowed_hosts.emplace_back(lowercase(host.text())).find('/') != std::string::npos) {
      host.fail("must be HOST or HOST:PORT, with no scheme or path");
    }
  }
  for (const Settings& entry : settings["mirrors"].items()) {
    Mirror& mirror = mirrors.emplace_back();
    mirror.source = read_location(entry.require("source"));
    std::ranges::transform(entry.require("mirrors").items(), std::back_inserter(mirror.mirrors),
                           read_location);
  }
  for (const Settings& entry : settings["knownImages"].items()) {
    const auto labels = entry["labels"].texts();
    known_images[entry.require("image").text()].insert(labels.begin(), labels.end());
  }
}

}  // namespace portcullis
