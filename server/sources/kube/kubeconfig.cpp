#include "sources/kube/kubeconfig.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "base/json_writer.hpp"
#include "portcullis/text.hpp"
#include "sources/files/manifests.hpp"

namespace portcullis {
namespace {

namespace fs = std::filesystem;

/// A cluster, user or context, and the file that its paths are relative to.
struct Entry {
  Json json;
  std::string file;

  [[nodiscard]] std::string text(std::string_view key) const {
    return std::string(json[key].text());
  }

  [[nodiscard]] std::string path(const std::string& name) const {
    return name.empty() ? name : (fs::absolute(file).parent_path() / name).string();
  }

  [[nodiscard]] std::string inline_data(const std::string& key) const {
    auto decoded = base64_decode(json[key + "-data"].text());
    if (!decoded) {
      throw InputError(fmt::format("{}: {}-data is not base64", printable(file), key));
    }
    return *std::move(decoded);
  }
};

class Kubeconfig {
 public:
  explicit Kubeconfig(const std::string& paths) : paths_(printable(paths)) {
    const bool is_list = paths.find(':') != std::string::npos && !fs::exists(paths);
    for (std::string_view rest = paths; !rest.empty();) {
      const std::string path(take_until(rest, is_list ? ':' : '\0'));
      if (!is_list || fs::exists(path)) {
        ManifestFile(read_text(path)).each_document([&](JsonDocument document) {
          files_.emplace_back(path, std::move(document));
        });
      }
    }
  }

  [[nodiscard]] std::string current_context() const {
    for (const auto& [path, document] : files_) {
      if (const auto name = document.root()["current-context"].text(); !name.empty()) {
        return std::string(name);
      }
    }
    throw InputError(fmt::format("{}: there is no current-context; pass --context", paths_));
  }

  [[nodiscard]] Entry find(const std::string& kind, const std::string& name) const {
    for (const auto& [path, document] : files_) {
      for (const Json item : document.root()[kind + "s"].items()) {
        if (item["name"].text() == name) {
          return {item[kind], path};
        }
      }
    }
    throw InputError(fmt::format("{}: there is no {} named \"{}\"", paths_, kind, printable(name)));
  }

 private:
  std::string paths_;
  std::vector<std::pair<std::string, JsonDocument>> files_;
};

ExecPlugin read_exec(const Entry& user, const ApiAccess& access) {
  const Json exec = user.json["exec"];
  const std::string command(exec["command"].text());
  ExecPlugin plugin;
  plugin.command.push_back(command.find('/') == std::string::npos ? command : user.path(command));
  for (const Json argument : exec["args"].items()) {
    plugin.command.emplace_back(argument.text());
  }
  for (const Json variable : exec["env"].items()) {
    plugin.environment.push_back(
        fmt::format("{}={}", variable["name"].text(), variable["value"].text()));
  }
  JsonValue spec{{"interactive", false}};
  if (exec["provideClusterInfo"].is_true()) {
    spec["cluster"] = {{"server", access.server},
                       {"certificate-authority-data", base64_encode(access.tls.ca)}};
  }
  plugin.environment.push_back(
      "KUBERNETES_EXEC_INFO=" +
      serialize(JsonValue{
          {"apiVersion", exec["apiVersion"].text()}, {"kind", "ExecCredential"}, {"spec", spec}}));
  return plugin;
}

void read_user(const Entry& user, ApiAccess& access) {
  if (user.json["auth-provider"] || user.json["password"]) {
    throw InputError(
        fmt::format("{}: auth-provider and passwords are not supported; use a token, a "
                    "client certificate or an exec plugin",
                    printable(user.file)));
  }
  access.token = user.text("token");
  access.token_file = user.path(user.text("tokenFile"));
  access.tls.certificate = user.inline_data("client-certificate");
  access.tls.key = user.inline_data("client-key");
  access.certificate_file = user.path(user.text("client-certificate"));
  access.key_file = user.path(user.text("client-key"));
  if (user.json["exec"]) {
    access.exec = read_exec(user, access);
  }
  if (user.json["as"]) {
    access.impersonation_headers.push_back("Impersonate-User: " + user.text("as"));
  }
  for (const Json group : user.json["as-groups"].items()) {
    access.impersonation_headers.push_back(fmt::format("Impersonate-Group: {}", group.text()));
  }
}

}  // namespace

ApiAccess read_kubeconfig(const std::string& paths, const std::string& context) {
  const Kubeconfig config(paths);
  const Entry chosen = config.find("context", context.empty() ? config.current_context() : context);
  const Entry cluster = config.find("cluster", chosen.text("cluster"));
  ApiAccess access;
  access.server = cluster.text("server");
  access.tls_server_name = cluster.text("tls-server-name");
  access.proxy = cluster.text("proxy-url");
  access.tls.skip_verification = cluster.json["insecure-skip-tls-verify"].is_true();
  access.tls.ca = cluster.inline_data("certificate-authority");
  if (access.tls.ca.empty() && !cluster.text("certificate-authority").empty()) {
    access.tls.ca = read_text(cluster.path(cluster.text("certificate-authority"))).text;
  }
  if (!chosen.text("user").empty()) {
    read_user(config.find("user", chosen.text("user")), access);
  }
  return access;
}

std::optional<ApiAccess> in_cluster_access() {
  const char* const host = secure_getenv("KUBERNETES_SERVICE_HOST");
  const char* const port = secure_getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) {
    return std::nullopt;
  }
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  const bool is_ipv6 = std::string_view(host).find(':') != std::string_view::npos;
  ApiAccess access;
  access.server = is_ipv6 ? fmt::format("https://[{}]:{}", host, port)
                          : fmt::format("https://{}:{}", host, port);
  access.proxy = HttpRequest::no_proxy;
  access.tls.ca = read_text(folder + "ca.crt").text;
  access.token_file = folder + "token";
  return access;
}

}  // namespace portcullis
