#pragma once

#include <cstddef>
#include <string>

#include "rbac/activity.hpp"
#include "sources/logs/audit_event.hpp"
#include "sources/logs/user_selection.hpp"

namespace portcullis {

/// What the logs were like, as opposed to what they told.
struct LogSummary {
  std::size_t events = 0;
  std::size_t skipped = 0;
  /// When the first and the last request were received, in UTC, as "2030-01-01T12:00:00".
  std::string from;
  std::string to;
  /// Some exports drop every get, list and watch.
  bool has_reads = false;
};

/// Records in an Activity what the selected users did in audit logs.
class ActivityReader {
 public:
  /// Both must outlive this.
  ActivityReader(const UserSelection& users, Activity& activity)
      : users_(&users), activity_(&activity) {}

  /// Reads a file, or standard input for "-". Throws InputError, also if it holds no event.
  void read(const std::string& path);
  void add(const AuditEvent& event);

  [[nodiscard]] const LogSummary& summary() const { return summary_; }

 private:
  /// Null if the user is not selected.
  Activity::Account* account_of(const AuditEvent& event);
  void add_request(Activity::Account& account, const AuditEvent& event);
  void add_impersonation(const AuditEvent& event);
  void add_write(Activity::Account* writer, const AuditEvent& event);

  const UserSelection* users_;
  Activity* activity_;
  LogSummary summary_;
};

}  // namespace portcullis
