#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/http/http_client.hpp"

namespace portcullis {

/// A command that prints an ExecCredential.
struct ExecPlugin {
  std::vector<std::string> command;
  /// Each as "NAME=value", added to this process's.
  std::vector<std::string> environment;
};

/// Where an API server is, and who to be there.
struct ApiAccess {
  std::string server;
  std::string tls_server_name;
  std::string proxy;
  ClientTls tls;
  std::string token;
  /// These three are read again as they rotate.
  std::string token_file;
  std::string certificate_file;
  std::string key_file;
  std::optional<ExecPlugin> exec;
  std::vector<std::string> impersonation_headers;
};

/// `paths` is one file, or several joined by ':' of which the first to define a name wins.
/// An empty `context` is the current one. Throws InputError.
ApiAccess read_kubeconfig(const std::string& paths, const std::string& context);

/// The pod's service account, if this runs in a pod.
std::optional<ApiAccess> in_cluster_access();

}  // namespace portcullis
