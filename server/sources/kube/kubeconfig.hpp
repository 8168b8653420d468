#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/http/http_client.hpp"
#include "sources/kube/credentials.hpp"

namespace portcullis {

/// Where an API server is, and who to be there.
struct ApiAccess {
  std::string server{};
  std::string tls_server_name{};
  /// A URL, `HttpRequest::no_proxy`, or empty to follow the proxy variables as kubectl does.
  std::string proxy{};
  /// How to verify the server. The client's certificate is among the credentials.
  ClientTls tls{};
  CredentialSource credentials{};
  std::vector<std::string> impersonation_headers{};
  /// The context's namespace, if it has one.
  std::string ns{};
};

struct KubeconfigChoice {
  /// `--kubeconfig`, if it was given.
  std::string path{};
  /// Empty for the current one.
  std::string context{};
  /// A person runs this command, so an exec plugin may use the terminal and take its time.
  bool attended = false;
};

/// Looks where kubectl does: `path`, else KUBECONFIG, else ~/.kube/config, and if those hold
/// nothing, the pod's service account. Empty if there is none either. Throws InputError.
std::optional<ApiAccess> load_api_access(const KubeconfigChoice& choice);

}  // namespace portcullis
