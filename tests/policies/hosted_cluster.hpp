#pragma once

#include <fmt/format.h>

#include <string>

namespace portcullis::test {

/// A HostedCluster on GCP. Each member is YAML.
struct HostedCluster {
  std::string release = "new";
  std::string annotations{};
  std::string tags = "[{key: a, value: b}]";
  std::string more_spec{};

  [[nodiscard]] std::string yaml() const {
    return fmt::format(R"(
apiVersion: hypershift.openshift.io/v1beta1
kind: HostedCluster
metadata: {{namespace: ns, name: hc, annotations: {{{}}}}}
spec:
  release: {{image: {}}}
  platform: {{type: GCP, gcp: {{project: my-project, resourceTags: {}}}}}
  {}
)",
                       annotations, release, tags, more_spec);
  }
};

}  // namespace portcullis::test
