portcullis_library(base base
  USES Boost::headers date::date fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto
       PkgConfig::Yaml simdjson::simdjson Threads::Threads)
portcullis_library(rbac rbac USES portcullis_base)
portcullis_library(admission admission USES portcullis_rbac)

portcullis_library(http sources/http COLD USES portcullis_base CURL::libcurl)
portcullis_library(files sources/files USES portcullis_admission)
portcullis_library(kube sources/kube COLD USES portcullis_files portcullis_http)
portcullis_library(logs sources/logs USES portcullis_rbac PkgConfig::Compression)
portcullis_library(registry sources/registry COLD
  USES portcullis_admission portcullis_http LibArchive::LibArchive PkgConfig::Compression)

portcullis_library(keeper keeper COLD USES portcullis_kube)
portcullis_library(report report USES portcullis_files portcullis_http portcullis_logs)
portcullis_library(webhook webhook
  USES portcullis_keeper portcullis_registry portcullis_report OpenSSL::SSL PkgConfig::Prometheus)

portcullis_library(command_line command_line COLD
  USES portcullis_kube portcullis_registry portcullis_report)
portcullis_library(cli cli COLD
  USES portcullis_command_line portcullis_policies portcullis_webhook)
target_sources(portcullis_cli PRIVATE run.cpp)

add_executable(portcullis main.cpp)
target_link_libraries(portcullis PRIVATE portcullis_cli)
target_link_options(portcullis PRIVATE LINKER:--export-dynamic-symbol=_gnutls_global_init_skip)
portcullis_strict(portcullis)
