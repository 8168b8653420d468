#include "sources/registry/image_reader.hpp"

#include <fmt/format.h>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "base/json_document.hpp"
#include "portcullis/text.hpp"
#include "sources/registry/layer.hpp"
#include "sources/registry/registry_error.hpp"

namespace portcullis {
namespace {

constexpr std::string_view payload_path = "release-manifests/image-references";
constexpr std::size_t most_credentials = 4;
constexpr std::size_t most_labels = 512;

/// Reads one image from one place with one credential.
class Pull {
 public:
  Pull(Repository repository, const Trace& trace)
      : repository_(std::move(repository)), trace_(trace) {}

  /// What it was doing, for a failure's message.
  [[nodiscard]] std::string_view step() const { return step_; }

  std::string cpo_image(const std::string& version) {
    const JsonDocument manifest = image_manifest(version);
    const auto layers = manifest.root()["layers"].items();
    step_ = "reading the release payload";
    for (std::size_t i = layers.size(); i-- > 0;) {
      const std::string digest = digest_in(layers[i]);
      trace_(fmt::format("  layer {} of {}: {}", i + 1, layers.size(), digest));
      HttpClient& blob = repository_.open("blobs/" + digest);
      if (const auto file = find_in_layer([&] { return blob.read(); }, digest, payload_path)) {
        return hypershift_tag(JsonDocument(*file).root());
      }
    }
    throw CurableError(fmt::format("it has no {}, so it is not a release image", payload_path),
                       "Name an OpenShift release image");
  }

  std::set<std::string, std::less<>> labels(const std::string& version) {
    const JsonDocument manifest = image_manifest(version);
    step_ = "reading the image's configuration";
    const std::string digest = digest_in(manifest.root()["config"]);
    trace_(fmt::format("  configuration: {}", digest));
    const JsonDocument document = fetch("blobs/", digest);
    const Json config = document.root()["config"];
    std::set<std::string, std::less<>> labels;
    for (const auto& [key, value] :
         (config ? config : document.root()["container_config"])["Labels"].members()) {
      if (labels.size() == most_labels) {
        throw NetworkError(fmt::format("it has more than {} labels", most_labels));
      }
      labels.insert(printable(key));
    }
    return labels;
  }

 private:
  static std::string digest_in(Json descriptor) {
    if (!is_digest(descriptor["digest"].text())) {
      throw NetworkError("the manifest has no sha256 digest for it");
    }
    return std::string(descriptor["digest"].text());
  }

  static std::string hypershift_tag(Json image_stream) {
    for (const Json tag : image_stream.at("spec.tags").items()) {
      if (tag["name"].text() == "hypershift") {
        const std::string_view image = tag.at("from.name").text();
        Reference::parse(image);
        return std::string(image);
      }
    }
    throw CurableError("it has no hypershift tag, so the HyperShift operator picks the image",
                       "Use a release that contains a control plane operator image");
  }

  JsonDocument fetch(const std::string& kind, const std::string& version) {
    const std::string body = repository_.open(kind + version).read_all(max_document_bytes);
    const std::string digest = "sha256:" + Sha256().add(body).hex();
    if (is_digest(version) && digest != version) {
      throw NetworkError("the content does not match its digest");
    }
    if (kind == "manifests/") {
      trace_(fmt::format("  manifest: {}", digest));
    }
    return JsonDocument(body);
  }

  /// HyperShift takes an index's first image, whatever its platform.
  JsonDocument image_manifest(std::string version) {
    constexpr int deepest_index = 3;
    for (int depth = 0; depth < deepest_index; ++depth) {
      JsonDocument manifest = fetch("manifests/", version);
      if (manifest.root()["config"]) {
        return manifest;
      }
      const auto entries = manifest.root()["manifests"].items();
      const auto image = std::ranges::find_if(
          entries, [](Json entry) { return entry.at("platform.os").text() != "unknown"; });
      if (image == entries.end()) {
        break;
      }
      version = digest_in(*image);
    }
    throw NetworkError("it is not a Docker schema 2 or OCI image");
  }

  Repository repository_;
  const Trace& trace_;
  std::string_view step_ = "reading the manifest";
};

/// Empty for a failure that may pass by itself.
std::string remedy_for(const std::runtime_error& error) {
  if (const auto* curable = dynamic_cast<const CurableError*>(&error)) {
    return curable->remedy;
  }
  if (dynamic_cast<const UntrustedCertificate*>(&error) != nullptr) {
    return "Have Portcullis trust the registry's CA, in the chart's caBundle or in "
           "registries.caFile";
  }
  if (dynamic_cast<const TransientError*>(&error) != nullptr) {
    return "";
  }
  return "Use an image that Portcullis can read, or have its labels listed in "
         "registries.knownImages";
}

struct Search {
  const Keyring& keyring;
  const std::vector<Mirror>& mirrors;
  const Repository::Connection& connection;
  const Trace& trace;
  Reading& reading;

  /// Tries each place and credential until `read` succeeds; otherwise records why none did.
  template <typename Read>
  bool find(const std::string& name, const Read& read) {
    const Reference image = Reference::parse(name);
    reading.immutable = reading.immutable && image.is_pinned();
    std::vector<std::string> failures;
    std::vector<std::string> remedies;
    bool transient = false;
    for (const Reference& location : locations_of(image, mirrors)) {
      std::vector<std::optional<Credential>> credentials;
      std::ranges::move(keyring.credentials_for(location), std::back_inserter(credentials));
      credentials.resize(std::clamp<std::size_t>(credentials.size(), 1, most_credentials));
      std::string failure;
      std::string remedy;
      for (const auto& credential : credentials) {
        const std::string who = credential ? fmt::format("with the pull secret's entry {}",
                                                         printable(credential->entry))
                                           : "anonymously";
        trace(fmt::format("{} {}, {}", location.text() == image.text() ? "from" : "from the mirror",
                          location.text(), who));
        Pull pull(Repository(connection, location, credential), trace);
        try {
          read(pull, location.version);
          return true;
        } catch (const std::runtime_error& error) {
          failure =
              fmt::format("{} from {} {}: {}", pull.step(), location.name(), who, error.what());
          trace("  failed: " + failure);
          remedy = remedy_for(error);
          if (dynamic_cast<const AccessRefused*>(&error) == nullptr) {
            break;
          }
          reading.refused = true;
        }
      }
      failures.push_back(std::move(failure));
      if (remedy.empty()) {
        transient = true;
      } else if (std::ranges::find(remedies, remedy) == remedies.end()) {
        remedies.push_back(std::move(remedy));
      }
    }
    reading.facts.failure = fmt::to_string(fmt::join(failures, "; "));
    reading.facts.transient = transient;
    reading.facts.remedies = std::move(remedies);
    return false;
  }
};

}  // namespace

Reading read_image(const ImageQuery& query, const Keyring& keyring,
                   const std::vector<Mirror>& mirrors, const Repository::Connection& connection,
                   const Trace& trace) {
  Reading reading{.facts = ImageFacts{.image = query.is_release ? "" : query.image},
                  .immutable = true};
  ImageFacts& facts = reading.facts;
  Search search{keyring, mirrors, connection, trace, reading};
  try {
    if (query.is_release) {
      if (!search.find(query.image, [&](Pull& pull, const std::string& version) {
            facts.image = pull.cpo_image(version);
          })) {
        return reading;
      }
      trace("the payload's hypershift tag is " + facts.image);
    }
    const auto& known = connection.settings.known_images;
    if (const auto entry = known.find(facts.image); entry != known.end()) {
      trace("registries.knownImages gives its labels");
      facts.labels = entry->second;
    } else {
      search.find(facts.image, [&](Pull& pull, const std::string& version) {
        facts.labels = pull.labels(version);
      });
    }
  } catch (const InputError& error) {
    facts.failure = error.what();
    facts.remedies = {"Correct the image's name"};
  }
  return reading;
}

}  // namespace portcullis
