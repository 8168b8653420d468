#pragma once

#include <span>
#include <string>
#include <vector>

#include "rbac/access_diff.hpp"
#include "rbac/identity_access.hpp"
#include "report/write.hpp"

// What who-can, permissions and diff print.
namespace portcullis {

struct WhoCan {
  const Rbac& rbac;
  /// Null if the question is who is cluster-admin.
  const Question* question = nullptr;
  std::vector<Answer> answers{};
  /// The rest is only for that question.
  std::vector<Cut> cuts{};
  /// The certain administrators that `rbac-reach` would need to have listed.
  std::vector<Subject> to_declare{};
  /// Those that it would not, since Kubernetes or the platform brings them.
  std::vector<Subject> built_in{};
};

void write_text(const WhoCan& who, const Write& write);
void write_json(const WhoCan& who, const Write& write);
void write_dot(const WhoCan& who, const Write& write);

void write_text(const IdentityAccess& access, const Rbac& rbac, const Write& write);
void write_json(const IdentityAccess& access, const Rbac& rbac, const Write& write);
void write_dot(const IdentityAccess& access, const Write& write);

void write_text(const AccessDiff& diff, const Write& write);
void write_json(const AccessDiff& diff, const Write& write);
/// Short enough for a comment on a pull request.
std::string as_markdown(const AccessDiff& diff);

/// The routes as a Mermaid flowchart.
std::string as_mermaid(std::span<const Answer> answers);

/// "get on secrets in namespace a", or "cluster-admin".
std::string goal_of(const WhoCan& who);
/// One line for each rule, in full.
std::vector<std::string> lines_of(Rules rules);

}  // namespace portcullis
