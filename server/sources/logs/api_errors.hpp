#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "portcullis/rule.hpp"
#include "sources/logs/log_text.hpp"

namespace portcullis {

/// One error about permissions in a log.
struct ApiError {
  enum class Type : std::uint8_t {
    /// A request was refused for want of `missing`.
    Request,
    /// A role or binding was refused, because its writer does not hold `missing`.
    Grant,
    /// The resource in `missing` is an owner's kind, on whose finalizers `update` is needed.
    OwnerKind,
    /// No permission is missing, and `note` says what is wrong.
    Other,
    /// `note` is the line, which says "is forbidden".
    NotUnderstood,
    /// `note` is the line, which has the word and may be part of an error that was understood.
    Mention,
  };

  Type type = Type::Request;
  /// Empty if the error does not say.
  std::string user{};
  /// Only an escalation error and an audit event list them.
  std::vector<std::string> groups{};
  /// Empty for the cluster scope.
  std::string ns{};
  /// An escalation error about a Role or RoleBinding does not say in which namespace.
  bool ns_unstated = false;
  /// It is worded as before Kubernetes 1.12, so its cluster had APIs that are gone by now.
  bool old_format = false;
  RuleList missing{};
  /// What the client will be refused next, as `note` explains.
  RuleList needed_next{};
  /// Such as "ClusterRole a": the API server could not find these roles of the user's.
  std::vector<std::string> roles_not_found{};
  std::string note{};
};

/// Picks the errors out of kubectl's output, klog or JSON logs, however escaped or wrapped. It
/// holds a bounded stretch of the log, whatever the log's size.
class ApiErrorFinder {
 public:
  explicit ApiErrorFinder(std::function<void(ApiError)> visit);

  void add_line(std::string_view line);
  /// Reads what is held back. The next line starts another log.
  void finish();

 private:
  using Span = std::pair<std::size_t, std::size_t>;

  /// Reads the errors that start before `limit`, and forgets the text that is done with.
  void read_up_to(std::size_t limit, bool last);

  std::function<void(ApiError)> visit_;
  LogText text_;
  /// For each format, where its next error may start.
  std::vector<std::size_t> progress_;
  /// Where the errors that were understood start and end.
  std::vector<Span> understood_;
};

/// The errors in one message that say which permissions are missing.
std::vector<ApiError> find_api_errors(std::string_view message);

}  // namespace portcullis
