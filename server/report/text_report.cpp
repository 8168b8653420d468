#include <fmt/color.h>
#include <fmt/format.h>

#include <map>
#include <tuple>

#include "report/report.hpp"

namespace portcullis {
namespace {

/// A report with more findings than this shows each of them briefly.
constexpr std::size_t most_in_full = 20;
constexpr std::size_t most_repeats_named = 3;
constexpr int most_excerpt_lines = 12;
constexpr std::size_t longest_excerpt_line = 160;

/// Findings that say the same, about different objects or fields. Never empty.
using Repeats = std::vector<const ReportEntry*>;

/// Security first, then by policy with the denials first, and what is exempt last.
auto urgency(const ReportEntry* entry) {
  return std::tuple(entry->is_exempt(), !is_security_policy(entry->policy()),
                    entry->decision.policy->index, !entry->denies(), !entry->would_deny());
}

/// Advice that names its own object differs for each, and is no reason to repeat a finding.
std::string sameness(const ReportEntry& entry) {
  const Finding& finding = entry.decision.finding;
  return fmt::format("{}\n{}{}\n{}\n{}\n{}", entry.policy(), entry.action(), entry.qualifier(),
                     finding.message, finding.privileged_detail,
                     finding.fixes.empty() ? "" : finding.fixes.front().advice);
}

std::vector<Repeats> in_reading_order(const Report& report, bool fold) {
  std::vector<const ReportEntry*> sorted;
  sorted.reserve(report.entries.size());
  for (const ReportEntry& entry : report.entries) {
    sorted.push_back(&entry);
  }
  std::ranges::stable_sort(sorted, {}, urgency);
  std::vector<Repeats> groups;
  std::map<std::string, std::size_t> places;
  for (const ReportEntry* entry : sorted) {
    const std::size_t place =
        fold ? places.emplace(sameness(*entry), groups.size()).first->second : groups.size();
    groups.resize(std::max(groups.size(), place + 1));
    groups[place].push_back(entry);
  }
  return groups;
}

std::string_view first_advice(const ReportEntry& entry) {
  const auto& fixes = entry.decision.finding.fixes;
  return fixes.empty() ? std::string_view() : fixes.front().advice;
}

class TextWriter {
 public:
  TextWriter(TextStyle style, const Write& write) : style_(style), write_(&write) {}

  void write(const Report& report) {
    const std::vector<Repeats> groups = in_reading_order(report, !style_.verbose);
    const bool brief = !style_.verbose && groups.size() > most_in_full;
    for (auto group = groups.begin(); group != groups.end(); ++group) {
      if (brief) {
        write_briefly(*group, group + 1 == groups.end() ? nullptr : group[1].front());
      } else {
        write_in_full(*group);
      }
      (*write_)(std::exchange(out_, {}));
    }
    if (brief) {
      out_ += "These are in brief; --verbose shows each finding with all of its fixes.\n\n";
    }
    write_policies(groups);
    write_notes(report);
    write_summary(report);
    (*write_)(out_);
  }

 private:
  [[nodiscard]] std::string styled(std::string_view text, fmt::text_style style) const {
    return style_.colour ? fmt::format(style, "{}", text) : std::string(text);
  }

  [[nodiscard]] std::string alarming(std::string_view text, bool denies) const {
    return styled(text, fmt::emphasis::bold |
                            fg(denies ? fmt::terminal_color::red : fmt::terminal_color::yellow));
  }

  void write_lines(const Fix& fix) {
    if (const std::string text = to_text(fix, "  "); !text.empty()) {
      out_.append(text).append("\n");
    }
  }

  void write_headline(const ReportEntry& entry) {
    if (entry.location) {
      out_ += styled(describe(entry.location) + ": ", fmt::emphasis::bold);
    }
    out_ +=
        fmt::format("{} {}: {}{}\n", alarming(fmt::format("{}:", entry.action()), entry.denies()),
                    describe(entry.object.ref()), headline(entry.decision), entry.qualifier());
  }

  void write_in_full(const Repeats& repeats) {
    const ReportEntry& entry = *repeats.front();
    const Finding& finding = entry.decision.finding;
    write_headline(entry);
    if (entry.location) {
      write_excerpt(entry.location);
    }
    write_lines({finding.privileged_detail});
    if (finding.chain.size() > 1) {
      write_chain(entry);
    }
    for (const Fix& fix : finding.fixes) {
      write_lines(fix);
    }
    write_repeats(repeats);
    out_ += '\n';
  }

  /// Advice that findings in a row share is given once, after the last of them.
  void write_briefly(const Repeats& repeats, const ReportEntry* next) {
    const ReportEntry& entry = *repeats.front();
    write_headline(entry);
    write_repeats(repeats);
    const bool policy_ends = next == nullptr || next->policy() != entry.policy();
    if (policy_ends || first_advice(*next) != first_advice(entry)) {
      write_lines({std::string(first_advice(entry))});
    }
    out_ += policy_ends ? "\n" : "";
  }

  void write_repeats(const Repeats& repeats) {
    if (repeats.size() == 1) {
      return;
    }
    const std::size_t named = std::min(repeats.size() - 1, most_repeats_named);
    std::vector<std::string> places;
    for (const ReportEntry* entry : std::span(repeats).subspan(1, named)) {
      std::string& place = places.emplace_back(describe(entry->object.ref()));
      if (entry->location) {
        place += fmt::format(" ({})", describe(entry->location));
      } else if (const std::string& field = entry->decision.finding.field; !field.empty()) {
        place += fmt::format(" ({})", printable(field));
      }
    }
    const std::size_t others = repeats.size() - 1 - named;
    out_ +=
        fmt::format("  The same in {}{}\n", fmt::join(places, ", "),
                    others == 0 ? "" : fmt::format(" and {} more, which --verbose lists", others));
  }

  void write_excerpt(const Location& location) {
    const auto gutter = [&](const auto& label) {
      return styled(fmt::format("{:>6} |", label), fg(fmt::terminal_color::blue));
    };
    const int last = std::min(location.last_line(), location.first_line() + most_excerpt_lines - 1);
    for (int number = location.first_line(); number <= last; ++number) {
      std::string text(location.file->line(number).substr(0, 2 * longest_excerpt_line));
      std::ranges::replace(text, '\t', ' ');
      out_ += fmt::format("{} {}\n", gutter(number), printable(text, longest_excerpt_line));
    }
    if (last < location.last_line()) {
      out_ += gutter("...") + "\n";
    }
  }

  /// The top grantor first, each with the role that it writes beneath it.
  void write_chain(const ReportEntry& entry) {
    std::string lead = "  ";
    const auto& chain = entry.decision.finding.chain;
    for (auto link = chain.rbegin(); link != chain.rend(); ++link) {
      out_ +=
          fmt::format("{}{}  {}\n", lead, link->role.empty() ? link->grantor : link->role,
                      link->missing.empty() ? "ok" : alarming("✗ lacks " + link->missing, true));
      lead = link == chain.rbegin() ? "  └─ " : fmt::format("   {}", lead);
    }
    out_ += fmt::format("{}{}\n", lead, describe(entry.object.ref()));
  }

  /// For one policy, the last line says it all.
  void write_policies(const std::vector<Repeats>& groups) {
    std::vector<std::pair<std::string_view, Tally>> rows;
    std::size_t width = 0;
    for (const Repeats& repeats : groups) {
      const std::string_view policy = repeats.front()->policy();
      if (repeats.front()->is_exempt()) {
        break;
      }
      if (rows.empty() || rows.back().first != policy) {
        rows.emplace_back(policy, Tally());
        width = std::max(width, policy.size());
      }
      for (const ReportEntry* entry : repeats) {
        rows.back().second.add(*entry);
      }
    }
    if (rows.size() < 2) {
      return;
    }
    const auto row = [&](auto policy, auto denials, auto would_deny, auto warnings) {
      out_ += fmt::format("{:{}}  {:>4}  {:>10}  {:>4}\n", policy, width, denials, would_deny,
                          warnings);
    };
    row("POLICY", "DENY", "WOULD DENY", "WARN");
    for (const auto& [policy, tally] : rows) {
      row(policy, tally.denials, tally.would_deny, tally.warnings - tally.would_deny);
    }
    out_ += '\n';
  }

  void write_notes(const Report& report) {
    const auto note = [&](std::string_view label, std::string_view text) {
      out_ += fmt::format("{} {}\n", styled(label, fmt::emphasis::bold), text);
    };
    const auto notes = [&](std::string_view label, const std::vector<FileNote>& list) {
      std::ranges::for_each(list, [&](const FileNote& each) { note(label, each.message); });
    };
    notes("fixed:", report.fixed);
    notes("not fixed:", report.not_fixed);
    notes("not judged:", report.unread.not_judged);
    for (const Report::NotRun& each : report.not_run) {
      note("not run:", fmt::format("[{}] needs {}", each.policy->name, each.needs));
    }
    for (const std::string& line : report.unused) {
      note("unused:", line);
    }
  }

  void write_summary(const Report& report) {
    const Tally tally = report.tally();
    out_ += fmt::format(
        "{} checked: {}, {}", count_of(report.judged, "object"),
        tally.denials == 0 ? "0 denials" : alarming(count_of(tally.denials, "denial"), true),
        count_of(tally.warnings, "warning"));
    const auto add = [&](std::size_t count, fmt::format_string<std::size_t&> words) {
      out_ += count == 0 ? "" : fmt::format(words, count);
    };
    add(tally.would_deny, " ({} that enforce mode would deny)");
    add(report.exempted, ", {} exempt");
    add(report.fixed.size(), ", {} fixed");
    if (report.passed_over != 0) {
      out_ += fmt::format("; {} passed over", count_of(report.passed_over, "other object"));
    }
    if (report.unread.files != 0) {
      out_ += fmt::format("; {} passed over", count_of(report.unread.files, "file"));
    }
    add(report.unread.not_judged.size(), "; {} not judged");
    if (const std::size_t count = report.not_run.size(); count != 0) {
      out_ += fmt::format("; {} {} not run", count, count == 1 ? "policy" : "policies");
    }
    out_ += '\n';
  }

  TextStyle style_;
  const Write* write_;
  std::string out_;
};

}  // namespace

void write_text(const Report& report, TextStyle style, const Write& write) {
  TextWriter(style, write).write(report);
}

}  // namespace portcullis
