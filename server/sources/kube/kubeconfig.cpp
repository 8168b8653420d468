#include "sources/kube/kubeconfig.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "base/json_writer.hpp"
#include "portcullis/text.hpp"
#include "sources/files/manifests.hpp"
#include "sources/http/url.hpp"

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

  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format("{}: {}", printable(file), why));
  }

  [[nodiscard]] std::string inline_data(const std::string& key) const {
    auto decoded = base64_decode(json[key + "-data"].text());
    if (!decoded) {
      fail(key + "-data is not base64");
    }
    return *std::move(decoded);
  }
};

std::string variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

/// Only a file that `--kubeconfig` names alone has to exist.
std::vector<std::string> find_files(const std::string& flag) {
  std::error_code ignored;
  if (!flag.empty() && (flag.find(':') == std::string::npos || fs::exists(flag, ignored))) {
    return {flag};
  }
  const std::string list = flag.empty() ? variable("KUBECONFIG") : flag;
  std::vector<std::string> paths;
  for (std::string_view rest = list; !rest.empty();) {
    paths.emplace_back(take_until(rest, ':'));
  }
  if (const std::string home = variable("HOME"); list.empty() && !home.empty()) {
    paths.push_back(home + "/.kube/config");
  }
  std::erase_if(paths, [&](const std::string& path) { return !fs::exists(path, ignored); });
  return paths;
}

/// Several files, of which the first to define a name wins.
class Kubeconfig {
 public:
  explicit Kubeconfig(const std::vector<std::string>& paths)
      : paths_(printable(fmt::to_string(fmt::join(paths, ":")))) {
    for (const std::string& path : paths) {
      ManifestFile(read_text(path)).each_document([&](JsonDocument document) {
        files_.emplace_back(path, std::move(document));
      });
    }
  }

  [[nodiscard]] bool has_contexts() const {
    return std::ranges::any_of(
        files_, [](const auto& file) { return !file.second.root()["contexts"].items().empty(); });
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

/// The cluster as `provideClusterInfo` describes it to a plugin.
JsonValue cluster_info(const Entry& cluster, const ApiAccess& access) {
  JsonValue info{{"server", cluster.text("server")}, {"config", nullptr}};
  for (const char* key : {"tls-server-name", "proxy-url"}) {
    if (!cluster.text(key).empty()) {
      info[key] = cluster.text(key);
    }
  }
  for (const char* key : {"insecure-skip-tls-verify", "disable-compression"}) {
    if (cluster.json[key].is_true()) {
      info[key] = true;
    }
  }
  if (!access.tls.ca.empty()) {
    info["certificate-authority-data"] = base64_encode(access.tls.ca);
  }
  for (const Json extension : cluster.json["extensions"].items()) {
    if (extension["name"].text() == "client.authentication.k8s.io/exec") {
      info["config"] = editable(extension["extension"]);
    }
  }
  return info;
}

ExecPlugin read_exec(const Entry& user, JsonValue cluster, bool attended) {
  const Entry exec{user.json["exec"], user.file};
  const std::string command = exec.text("command");
  const std::string mode = exec.text("interactiveMode");
  ExecPlugin plugin{.install_hint = exec.text("installHint"),
                    .interactive = attended && mode != "Never" && isatty(STDIN_FILENO) == 1,
                    .attended = attended};
  if (command.empty()) {
    user.fail("exec has no command");
  }
  if (mode == "Always" && !plugin.interactive) {
    user.fail("the exec plugin's interactiveMode is Always, and it cannot have a terminal here");
  }
  plugin.command.push_back(command.find('/') == std::string::npos ? command : user.path(command));
  for (const Json argument : exec.json["args"].items()) {
    plugin.command.emplace_back(argument.text());
  }
  for (const Json each : exec.json["env"].items()) {
    plugin.environment.push_back(fmt::format("{}={}", each["name"].text(), each["value"].text()));
  }
  JsonValue spec{{"interactive", plugin.interactive}};
  if (exec.json["provideClusterInfo"].is_true()) {
    spec["cluster"] = std::move(cluster);
  }
  plugin.environment.push_back(
      "KUBERNETES_EXEC_INFO=" +
      serialize(JsonValue{
          {"apiVersion", exec.text("apiVersion")}, {"kind", "ExecCredential"}, {"spec", spec}}));
  return plugin;
}

std::string read_authorization(const Entry& user) {
  if (!user.text("token").empty()) {
    return "Bearer " + user.text("token");
  }
  if (!user.text("username").empty()) {
    return "Basic " + base64_encode(user.text("username") + ":" + user.text("password"));
  }
  const Json provider = user.json["auth-provider"];
  const std::string_view token = provider.at("config.id-token").text();
  if (provider && (provider["name"].text() != "oidc" || token.empty())) {
    user.fail("the only auth-provider that works is oidc, with an id-token; use an exec plugin");
  }
  return token.empty() ? "" : fmt::format("Bearer {}", token);
}

CredentialSource read_credentials(const Entry& user, JsonValue cluster, bool attended) {
  CredentialSource source{
      .fixed = Credentials{read_authorization(user), user.inline_data("client-certificate"),
                           user.inline_data("client-key")},
      .token_file = user.path(user.text("tokenFile")),
      .certificate_file = user.path(user.text("client-certificate")),
      .key_file = user.path(user.text("client-key"))};
  const bool has_certificate =
      !source.fixed.certificate.empty() || !source.certificate_file.empty();
  if (has_certificate && source.fixed.key.empty() && source.key_file.empty()) {
    user.fail("there is a client-certificate but no client-key");
  }
  const bool has_token = !source.fixed.authorization.empty() || !source.token_file.empty();
  if (user.json["exec"] && !has_token && !has_certificate) {
    source.exec = read_exec(user, std::move(cluster), attended);
  }
  return source;
}

std::vector<std::string> read_impersonation(const Entry& user) {
  std::vector<std::string> headers;
  const auto add = [&](std::string_view name, Json value) {
    if (!value.text().empty()) {
      headers.push_back(fmt::format("Impersonate-{}: {}", name, value.text()));
    }
  };
  add("User", user.json["as"]);
  add("Uid", user.json["as-uid"]);
  for (const Json group : user.json["as-groups"].items()) {
    add("Group", group);
  }
  for (const auto& [key, values] : user.json["as-user-extra"].members()) {
    for (const Json value : values.items()) {
      add("Extra-" + url_encode(key), value);
    }
  }
  if (!headers.empty() && user.text("as").empty()) {
    user.fail("as-uid, as-groups and as-user-extra need a user in as");
  }
  return headers;
}

ApiAccess read_cluster(const Entry& cluster) {
  ApiAccess access{.server = cluster.text("server"),
                   .tls_server_name = cluster.text("tls-server-name"),
                   .proxy = cluster.text("proxy-url")};
  access.tls.skip_verification = cluster.json["insecure-skip-tls-verify"].is_true();
  access.tls.ca = cluster.inline_data("certificate-authority");
  if (access.tls.ca.empty() && !cluster.text("certificate-authority").empty()) {
    access.tls.ca = read_text(cluster.path(cluster.text("certificate-authority"))).text;
  }
  if (access.tls.skip_verification && !access.tls.ca.empty()) {
    cluster.fail("a cluster has both a certificate-authority and insecure-skip-tls-verify");
  }
  return access;
}

ApiAccess read_context(const Kubeconfig& config, const KubeconfigChoice& choice) {
  const Entry context =
      config.find("context", choice.context.empty() ? config.current_context() : choice.context);
  const Entry cluster = config.find("cluster", context.text("cluster"));
  ApiAccess access = read_cluster(cluster);
  access.ns = context.text("namespace");
  if (!context.text("user").empty()) {
    const Entry user = config.find("user", context.text("user"));
    access.impersonation_headers = read_impersonation(user);
    // Credentials never travel in the clear.
    if (lowercase(access.server).starts_with("https:")) {
      access.credentials = read_credentials(user, cluster_info(cluster, access), choice.attended);
    }
  }
  return access;
}

std::optional<ApiAccess> in_cluster_access() {
  const std::string host = variable("KUBERNETES_SERVICE_HOST");
  const std::string port = variable("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    return std::nullopt;
  }
  const std::string folder = "/var/run/secrets/kubernetes.io/serviceaccount/";
  const bool is_ipv6 = host.find(':') != std::string::npos;
  ApiAccess access;
  access.server = is_ipv6 ? fmt::format("https://[{}]:{}", host, port)
                          : fmt::format("https://{}:{}", host, port);
  access.proxy = HttpRequest::no_proxy;
  access.tls.ca = read_text(folder + "ca.crt").text;
  access.credentials.token_file = folder + "token";
  return access;
}

}  // namespace

std::optional<ApiAccess> load_api_access(const KubeconfigChoice& choice) {
  const std::vector<std::string> paths = find_files(choice.path);
  const Kubeconfig config(paths);
  // Whoever asks for a file or a context must not get the pod's cluster in its place.
  if (choice.path.empty() && choice.context.empty() && !config.has_contexts()) {
    return in_cluster_access();
  }
  return paths.empty() ? std::nullopt : std::optional(read_context(config, choice));
}

}  // namespace portcullis
