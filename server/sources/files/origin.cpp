#include "sources/files/origin.hpp"

#include <fmt/format.h>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// A template is not YAML, but most of its lines come out as they went in. This finds the longest
/// run of the output's lines in it, and prefers one that follows the object's own `kind` line.
Location find_in_template(const std::shared_ptr<ManifestFile>& source, const Location& output,
                          std::string_view kind_line) {
  const int first = output.first_line();
  const int count = output.last_line() - first + 1;
  const int source_lines = source->line_at(source->text().size());
  Location best{source, source->span_of(source->line(1))};
  int best_score = 0;
  bool in_kind = false;
  for (int start = 1; start <= source_lines; ++start) {
    const std::string_view line = source->line(start);
    if (line.starts_with("kind:")) {
      in_kind = trim(line) == kind_line;
    }
    int run = 0;
    while (run < count && trim(source->line(start + run)) == trim(output.file->line(first + run))) {
      ++run;
    }
    // With no line in common, this settles on the `kind` line itself.
    if (const int score = (2 * run) + (in_kind ? 1 : 0); score > best_score) {
      best_score = score;
      best.span = {source->span_of(trim(line)).begin,
                   source->span_of(source->line(start + std::max(run, 1) - 1)).end};
    }
  }
  return best;
}

}  // namespace

std::string describe(const Location& location) {
  return fmt::format("{}:{}", printable(location.file->name(), std::string::npos),
                     location.first_line());
}

Location Origin::locate(std::string_view field) const {
  const auto in_file = [&](std::string_view name) {
    return Location{file, file->locate(document, within(name).path)};
  };
  if (!template_file) {
    return in_file(field);
  }
  return find_in_template(template_file, in_file(field),
                          trim(file->line(in_file("kind").first_line())));
}

Origin Origin::within(std::string_view field) const {
  Origin inner = *this;
  inner.path.append(path.empty() || field.empty() ? "" : ".").append(field);
  return inner;
}

}  // namespace portcullis
