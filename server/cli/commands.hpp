#pragma once

#include <string>
#include <vector>

#include "command_line/setup.hpp"
#include "keeper/keeper.hpp"
#include "report/report.hpp"

// One function for each command. Each returns the exit status, or throws if it cannot run.
namespace portcullis::cli {

inline constexpr int nothing_denied = 0;
inline constexpr int something_denied = 1;
inline constexpr int could_not_run = 2;

struct Requester {
  std::string user;
  std::vector<std::string> groups;
};

struct ServeOptions {
  std::string listen = "127.0.0.1:8443";
  std::string metrics_listen = "127.0.0.1:9090";
  std::string tls_cert;
  std::string tls_key;
  std::string client_ca;
  std::string token_file;
  /// 0 for as many as there are CPUs to use.
  unsigned threads = 0;
  Clock::duration audit_interval = std::chrono::minutes(1);
  Clock::duration shutdown_delay = std::chrono::seconds(3);
};

int serve(const CommonOptions& common, const ServeOptions& options);
int check(const CommonOptions& common, const std::vector<std::string>& paths,
          const Requester& requester, const std::string& format);
int audit(const CommonOptions& common, const std::string& format);
int explain(const CommonOptions& common, const std::vector<std::string>& logs);
int review(const CommonOptions& common, const std::string& file, const std::string& old_file,
           const Requester& requester);
int image(const CommonOptions& common, ImageQuery query);
int list_policies(const CommonOptions& common, const std::string& name);
int keeper(const CommonOptions& common, const KeeperOptions& options, Clock::duration interval);

/// Prints the report of `check` or `audit`, and returns the exit status.
int finish(const Report& report, const Engine& engine, const std::string& format);

}  // namespace portcullis::cli
