// SARIF 2.1.0, with every property that GitHub's code scanning requires.
#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <map>

#include "report/json_stream.hpp"
#include "report/report.hpp"
#include "sources/files/splice.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

JsonValue only(JsonValue item) { return JsonValue::array({std::move(item)}); }

/// In SARIF, braces mark a placeholder and "[text](target)" is a link.
JsonValue message(std::string text) {
  boost::replace_all(text, "{", "{{");
  boost::replace_all(text, "}", "}}");
  boost::replace_all(text, "](", "] (");
  return {{"text", std::move(text)}};
}

/// GitHub finds a file by its path from the repository's root, with symbolic links resolved.
std::string file_uri(const std::string& name) {
  if (name == stdin_name) {
    return "stdin";
  }
  std::error_code unresolved;
  std::string path = std::filesystem::relative(name, unresolved);
  if (path.empty() || path.starts_with("../")) {
    path = std::filesystem::absolute(name).lexically_normal();
  }
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (std::string_view rest = path; !rest.empty();) {
    uri += url_encode(take_until(rest, '/'));
    uri += rest.empty() ? "" : "/";
  }
  return uri;
}

/// GitHub rejects a result without a file, so an object in a cluster gets a path of its own.
std::string object_uri(const ObjectName& object) {
  return fmt::format("cluster/{}{}/{}",
                     object.ns.empty() ? "" : fmt::format("namespaces/{}/", url_encode(object.ns)),
                     info(object.kind).resource, url_encode(object.name));
}

JsonValue region(ManifestFile& file, yaml::Span span) {
  return {{"startLine", file.line_at(span.begin)},
          {"startColumn", file.column_at(span.begin)},
          {"endLine", file.line_at(span.end)},
          {"endColumn", file.column_at(span.end)}};
}

JsonValue rule(const PolicyDefinition& policy) {
  const std::string summary(policy.summary.empty() ? policy.name : policy.summary);
  constexpr std::size_t longest_description = 1000;
  return {
      {"id", policy.name},
      {"shortDescription",
       message(printable(summary.substr(0, summary.find(". ")), longest_description))},
      {"fullDescription", message(printable(summary, longest_description))},
      {"help", message(fmt::format("{}\nEach result says how to fix it. `portcullis policies {}` "
                                   "shows the policy's mode and exemptions.",
                                   summary, policy.name))},
      {"properties",
       JsonValue{{"tags", only(is_security_policy(policy.name) ? "security" : "correctness")}}}};
}

JsonValue invocation(const Report& report) {
  JsonValue notices = JsonValue::array();
  const auto notice = [&](const std::string& text) {
    notices.push_back(JsonValue{{"level", "warning"}, {"message", message(text)}});
  };
  for (const FileNote& note : report.unread.not_judged) {
    notice("not judged: " + note.message);
  }
  for (const FileNote& note : report.not_fixed) {
    notice("not fixed: " + note.message);
  }
  for (const Report::NotRun& each : report.not_run) {
    notice(fmt::format("{} was not run: it needs {}", each.policy->name, each.needs));
  }
  std::ranges::for_each(report.unused, notice);
  return {{"executionSuccessful", report.unread.errors.empty()},
          {"toolConfigurationNotifications", std::move(notices)}};
}

class Results {
 public:
  JsonValue of(const ReportEntry& entry) {
    const std::string fix = entry.fix();
    JsonValue result{
        {"ruleId", entry.policy()},
        {"ruleIndex", entry.decision.policy->index},
        {"level", entry.denies() ? "error" : "warning"},
        {"message",
         message(fmt::format("{}: {}{}{}{}", describe(entry.object.ref()), headline(entry.decision),
                             entry.qualifier(), fix.empty() ? "" : "\n", fix))},
        {"locations", only(location(entry))},
        {"partialFingerprints", JsonValue{{"primaryLocationLineHash", fingerprint(entry)}}}};
    if (entry.would_deny()) {
      result["properties"]["wouldDeny"] = true;
    }
    if (const Exemption* const exemption = entry.decision.exemption) {
      result["level"] = "note";
      result["suppressions"] = only({{"kind", "external"}, {"justification", exemption->reason}});
    }
    add_fix(entry, result);
    return result;
  }

 private:
  JsonValue artifact(const ManifestFile& file) {
    const auto [entry, is_new] = uris_.try_emplace(file.name());
    if (is_new) {
      entry->second = file_uri(file.name());
    }
    return {{"uri", entry->second}};
  }

  JsonValue location(const ReportEntry& entry) {
    JsonValue physical;
    if (const auto& [file, span] = entry.location; file) {
      physical = {{"artifactLocation", artifact(*file)}, {"region", region(*file, span)}};
    } else {
      physical["artifactLocation"]["uri"] = object_uri(entry.object);
      physical["region"] = {{"startLine", 1}, {"startColumn", 1}, {"endLine", 1}, {"endColumn", 1}};
    }
    return {{"physicalLocation", std::move(physical)},
            {"logicalLocations",
             only({{"fullyQualifiedName", describe(entry.object.ref())}, {"kind", "resource"}})}};
  }

  /// It leaves out the finding's position, so that an alert outlives edits above it.
  std::string fingerprint(const ReportEntry& entry) {
    const std::size_t hash =
        hash_text(fmt::format("{}\n{}\n{}", entry.policy(), describe(entry.object.ref()),
                              entry.decision.finding.message));
    return fmt::format("{:016x}:{}", hash, ++occurrences_[hash]);
  }

  /// The edits that `check --fix` would make.
  void add_fix(const ReportEntry& entry, JsonValue& result) {
    const Fix* const fix = entry.certain_fix();
    if (fix == nullptr || !entry.origin.file) {
      return;
    }
    ManifestFile& file = *entry.origin.file;
    JsonValue replacements = JsonValue::array();
    for (const Splice& splice :
         plan_splices(entry.origin, entry.object.ref(), fix->edits).splices) {
      replacements.push_back(JsonValue{{"deletedRegion", region(file, splice.span)},
                                       {"insertedContent", JsonValue{{"text", splice.text}}}});
    }
    if (!replacements.empty()) {
      result["fixes"] =
          only({{"description", message(to_text(*fix, ""))},
                {"artifactChanges", only({{"artifactLocation", artifact(file)},
                                          {"replacements", std::move(replacements)}})}});
    }
  }

  std::map<std::string, std::string> uris_;
  std::map<std::size_t, int> occurrences_;
};

}  // namespace

void write_sarif(const Report& report, const Engine& engine, const Write& write) {
  JsonValue rules = JsonValue::array();
  for (const ActivePolicy& policy : engine.policies()) {
    rules.push_back(rule(policy.definition));
  }
  JsonValue run;
  run["tool"]["driver"] = {
      {"name", "portcullis"}, {"version", PORTCULLIS_VERSION}, {"rules", std::move(rules)}};
  run["invocations"] = only(invocation(report));
  run["columnKind"] = "unicodeCodePoints";
  run["results"] = JsonValue::array();
  JsonStream stream({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                     {"version", "2.1.0"},
                     {"runs", only(std::move(run))}},
                    write);
  Results results;
  stream.fill("results", report.entries,
              [&](const ReportEntry& entry) { return results.of(entry); });
  stream.finish();
}

}  // namespace portcullis
