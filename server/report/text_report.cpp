#include <fmt/color.h>
#include <fmt/format.h>

#include "report/report.hpp"

namespace portcullis {
namespace {

constexpr int most_excerpt_lines = 12;
constexpr std::size_t longest_excerpt_line = 160;

class TextWriter {
 public:
  explicit TextWriter(bool colour) : colour_(colour) {}

  std::string write(const Report& report) {
    for (const ReportEntry& entry : report.entries) {
      write_entry(entry);
    }
    for (const Report::NotRun& each : report.not_run) {
      out_ += fmt::format("{} [{}] needs {}\n", styled("not run:", fmt::emphasis::bold),
                          each.policy->name, each.needs);
    }
    for (const std::string& line : report.unused) {
      out_ += fmt::format("{} {}\n", styled("unused:", fmt::emphasis::bold), line);
    }
    write_summary(report);
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::string styled(std::string_view text, fmt::text_style style) const {
    return colour_ ? fmt::format(style, "{}", text) : std::string(text);
  }

  [[nodiscard]] std::string alarming(std::string_view text, bool denies) const {
    return styled(text, fmt::emphasis::bold |
                            fg(denies ? fmt::terminal_color::red : fmt::terminal_color::yellow));
  }

  void write_entry(const ReportEntry& entry) {
    if (entry.file) {
      out_ += styled(fmt::format("{}:{}: ", printable(entry.file->name()), entry.lines.first),
                     fmt::emphasis::bold);
    }
    out_ +=
        fmt::format("{} {}: {}{}\n", alarming(entry.denies() ? "deny:" : "warn:", entry.denies()),
                    describe(entry.object()), headline(entry.decision),
                    entry.would_deny() ? " (enforce mode would deny this)" : "");
    if (entry.file) {
      write_excerpt(*entry.file, entry.lines);
    }
    if (entry.decision.finding.chain.size() > 1) {
      write_chain(entry);
    }
    for (const Fix& fix : entry.decision.finding.fixes) {
      out_.append(to_text(fix, "  ")).append("\n");
    }
    out_ += '\n';
  }

  void write_excerpt(ManifestFile& file, Lines lines) {
    const auto gutter = [&](const auto& label) {
      return styled(fmt::format("{:>6} |", label), fg(fmt::terminal_color::blue));
    };
    const int last = std::min(lines.last, lines.first + most_excerpt_lines - 1);
    for (int number = lines.first; number <= last; ++number) {
      std::string text(file.line(number).substr(0, 2 * longest_excerpt_line));
      std::ranges::replace(text, '\t', ' ');
      out_ += fmt::format("{} {}\n", gutter(number), printable(text, longest_excerpt_line));
    }
    if (last < lines.last) {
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
    out_ += fmt::format("{}{}\n", lead, describe(entry.object()));
  }

  void write_summary(const Report& report) {
    const std::size_t denials = report.denials();
    out_ += fmt::format("{} checked: {}, {}", count_of(report.judged, "object"),
                        denials == 0 ? "0 denials" : alarming(count_of(denials, "denial"), true),
                        count_of(report.entries.size() - denials, "warning"));
    if (const auto held_back = std::ranges::count_if(report.entries, &ReportEntry::would_deny)) {
      out_ += fmt::format(" ({} that enforce mode would deny)", held_back);
    }
    if (report.exempted != 0) {
      out_ += fmt::format(", {} exempt", report.exempted);
    }
    if (report.passed_over != 0) {
      out_ += fmt::format("; {} of other kinds passed over", report.passed_over);
    }
    if (const std::size_t count = report.not_run.size(); count != 0) {
      out_ += fmt::format("; {} {} not run", count, count == 1 ? "policy" : "policies");
    }
    out_ += '\n';
  }

  bool colour_;
  std::string out_;
};

}  // namespace

std::string report_as_text(const Report& report, bool colour) {
  return TextWriter(colour).write(report);
}

}  // namespace portcullis
