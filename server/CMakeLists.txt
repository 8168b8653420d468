portcullis_library(base
  SOURCES base/crypto.cpp base/files.cpp base/json.cpp base/json_writer.cpp base/log.cpp
          base/text.cpp base/time.cpp base/yaml.cpp
  USES Boost::json fmt::fmt OpenSSL::Crypto PkgConfig::Yaml simdjson::simdjson spdlog::spdlog
       Threads::Threads)

portcullis_library(rbac
  SOURCES rbac/compact.cpp rbac/coverage.cpp rbac/intersect.cpp rbac/objects.cpp rbac/rbac.cpp
          rbac/review.cpp rbac/rule.cpp rbac/rule_index.cpp rbac/stock_roles.cpp rbac/store.cpp
          rbac/work_budget.cpp
  USES portcullis_base)

portcullis_library(settings
  SOURCES settings/settings.cpp settings/settings_tree.cpp
  USES portcullis_rbac)

portcullis_library(facts
  SOURCES facts/discovery.cpp facts/platform.cpp
  EMBEDS facts/built_in_resources.json
  USES portcullis_settings)

portcullis_library(admission
  SOURCES admission/engine.cpp admission/exemption.cpp admission/inquiry.cpp admission/judge.cpp
          admission/novelty.cpp admission/object_decoder.cpp admission/review_decoder.cpp
          admission/verdict.cpp
  EMBEDS facts/platforms.yaml
  USES portcullis_facts)

portcullis_library(net
  SOURCES net/http_client.cpp net/url.cpp
  USES portcullis_base CURL::libcurl)

portcullis_library(registry
  SOURCES registry/challenge.cpp registry/decompressor.cpp registry/destination.cpp
          registry/image_reader.cpp registry/image_resolver.cpp registry/keyring.cpp
          registry/layer.cpp registry/reference.cpp registry/registry_settings.cpp
          registry/repository.cpp
  USES portcullis_admission portcullis_net LibArchive::LibArchive PkgConfig::Compression)

portcullis_library(cluster
  SOURCES cluster/api_client.cpp cluster/api_confirmer.cpp cluster/discovery_reader.cpp
          cluster/exec_plugin.cpp cluster/file_cluster.cpp cluster/kubeconfig.cpp
          cluster/live_cluster.cpp cluster/manifests.cpp cluster/reflector.cpp cluster/watch.cpp
  USES portcullis_admission portcullis_net)

portcullis_library(certs
  SOURCES certs/keeper.cpp certs/rotation.cpp certs/x509.cpp
  USES portcullis_cluster)

portcullis_library(report
  SOURCES report/api_errors.cpp report/audit.cpp report/json_reports.cpp report/policy_status.cpp
          report/report.cpp report/text_report.cpp
  USES portcullis_cluster)

portcullis_library(http
  SOURCES http/metrics.cpp http/server.cpp http/service.cpp http/status_pages.cpp
          http/tls_context.cpp http/webhook.cpp
  USES portcullis_certs portcullis_registry OpenSSL::SSL PkgConfig::Prometheus)

portcullis_library(cli
  SOURCES cli/audit.cpp cli/check.cpp cli/explain.cpp cli/image.cpp cli/keeper.cpp cli/output.cpp
          cli/periodic_audit.cpp cli/policies.cpp cli/process.cpp cli/reloader.cpp cli/review.cpp
          cli/run.cpp cli/serve.cpp cli/setup.cpp
  USES portcullis_http portcullis_policies portcullis_report)

add_executable(portcullis cli/main.cpp)
target_link_libraries(portcullis PRIVATE portcullis_cli)
portcullis_strict(portcullis)
