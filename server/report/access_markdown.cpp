#include <fmt/format.h>

#include "rbac/route_text.hpp"
#include "report/access.hpp"

namespace portcullis {
namespace {

/// GitHub takes 65,536 characters in a comment.
constexpr std::size_t longest_comment = 60'000;

/// More backticks than any run in `text`, so that nothing in it is read as Markdown.
std::string fence_for(std::string_view text, std::size_t shortest) {
  std::string fence(shortest, '`');
  while (text.find(fence) != std::string_view::npos) {
    fence += '`';
  }
  return fence;
}

std::string code(std::string_view text) {
  return fmt::format("{0}{1}{2}{1}{0}", fence_for(text, 1), text.ends_with('`') ? " " : "", text);
}

std::string block(std::string_view language, std::string_view lines) {
  return fmt::format("\n{0}{1}\n{2}{0}\n", fence_for(lines, 3), language, lines);
}

std::string section_of(const AccessChange& change) {
  std::string lines;
  const auto add = [&](char sign, Rules rules, std::span<const ObjectRef> unknown) {
    for (const std::string& line : lines_of(rules)) {
      lines += fmt::format("{} {}\n", sign, line);
    }
    for (const ObjectRef& role : unknown) {
      lines += fmt::format("{} {}, whose rules are not known\n", sign, describe(role));
    }
  };
  add('+', change.gained, change.unknown_gained);
  add('-', change.lost, change.unknown_lost);
  return fmt::format(
      "\n{} {}{}\n{}", code(describe(change.subject)),
      change.ns.empty() ? "cluster-wide" : "in namespace " + code(printable(change.ns)),
      change.dangers.empty() ? "" : fmt::format(": **{}**", fmt::join(change.dangers, ", ")),
      block("diff", lines));
}

/// Leaves out the parts for which there is no room, and says so.
class Comment {
 public:
  void add(std::string_view heading, const std::string& part) {
    if (text_.size() + part.size() > longest_comment) {
      ++left_out_;
      return;
    }
    if (std::exchange(heading_, heading) != heading) {
      text_ += fmt::format("\n#### {}\n", heading);
    }
    text_ += part;
  }

  [[nodiscard]] std::string text() const {
    return left_out_ == 0
               ? text_
               : fmt::format("{}\nThere is no room for {}. `--format text` shows them all.\n",
                             text_, count_of(left_out_, "more change"));
  }

 private:
  std::string text_ = "### Changes in access\n";
  std::string_view heading_;
  std::size_t left_out_ = 0;
};

}  // namespace

std::string as_markdown(const AccessDiff& diff) {
  Comment comment;
  if (diff.empty()) {
    return comment.text() + "\nNobody's access changes.\n";
  }
  constexpr std::size_t most_drawn = 12;
  const std::span promoted(diff.new_administrators());
  if (!promoted.empty()) {
    comment.add(
        "New administrators",
        block("mermaid", as_mermaid(promoted.first(std::min(most_drawn, promoted.size())))));
  }
  for (const Answer& answer : promoted) {
    comment.add("New administrators",
                fmt::format("\n{}\n{}", code(describe(answer.subject)),
                            block("text", describe(answer.route, "", diff.after()))));
  }
  for (const AccessChange& change : diff.changes()) {
    comment.add(change.dangers.empty() ? "Other changes" : "Dangerous gains", section_of(change));
  }
  for (const Answer& answer : diff.former_administrators()) {
    comment.add("No longer administrators", fmt::format("\n{}\n", code(describe(answer.subject))));
  }
  return comment.text();
}

}  // namespace portcullis
