#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "portcullis/discovery.hpp"
#include "sources/logs/api_errors.hpp"

namespace portcullis {

/// All that one user lacks in one scope.
struct Gap {
  std::size_t errors = 0;
  std::vector<std::string> groups;
  /// An error did not state the namespace.
  bool ns_guessed = false;
  bool old_format = false;
  RuleList missing;
  std::set<std::string> roles_not_found;
  std::set<std::string> notes;
};

/// The errors in any number of logs, with repeats merged, in bounded memory.
class ErrorSummary {
 public:
  /// The first few of some lines, and how many there were.
  struct Lines {
    std::size_t count = 0;
    std::vector<std::string> first;
  };

  /// `ns` is for errors that state no namespace, and `user` for those that name nobody. Either may
  /// be empty. `discovery` must outlive this.
  ErrorSummary(const Discovery& discovery, std::string ns, std::string user)
      : discovery_(discovery), ns_(std::move(ns)), user_(std::move(user)) {}

  /// Reads a text log or an audit log, from standard input for "-". Throws InputError.
  void read(const std::string& path);
  void add(ApiError error);

  /// By user, who is empty if unknown, and namespace.
  std::map<std::pair<std::string, std::string>, Gap> gaps;
  /// Errors that no permission mends, and how often each came.
  std::map<std::string, std::size_t> others;
  Lines not_understood;
  Lines mentions;
  /// Errors that came after the memory for distinct ones was spent.
  std::size_t left_out = 0;

 private:
  /// Whether there is room for `bytes` more, which are then counted.
  bool reserve(std::size_t bytes);
  bool add_rule(Rule rule, std::string key, Gap& gap);
  void add_to_gap(ApiError error);
  void add_details(ApiError error, Gap& gap);

  const Discovery& discovery_;
  std::string ns_;
  std::string user_;
  /// Each user's rules so far, and for a rule without its names, how many names it has had.
  std::unordered_map<std::string, std::size_t> seen_;
  std::size_t bytes_ = 0;
};

}  // namespace portcullis
