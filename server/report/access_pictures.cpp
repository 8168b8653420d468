#include <fmt/format.h>

#include <set>

#include "rbac/route_text.hpp"
#include "report/access.hpp"

namespace portcullis {
namespace {

/// Routes as boxes and arrows, with what they share drawn once.
class Picture {
 public:
  /// Returns the box where the route ends.
  std::size_t add(const Subject& subject, const Route& route) {
    std::size_t at = box(describe(subject));
    Subject actor = subject;
    for (const RouteStep& step : route) {
      if (step.actor != actor) {
        at = arrow(at, describe(actor = step.actor), "is in");
      }
      at = arrow(at, describe(step.to), std::string(step.kind->action),
                 !step.kind->condition.empty());
      if (step.to.is_subject()) {
        actor = step.to.subject();
      }
    }
    return at;
  }

  std::size_t arrow(std::size_t from, const std::string& to, std::string label,
                    bool dashed = false) {
    const std::size_t head = box(to);
    if (head != from) {
      arrows_.insert({from, head, std::move(label), dashed});
    }
    return head;
  }

  void write_dot(const Write& write) const {
    const auto quoted = [](std::string_view label) {
      std::string text = "\"";
      for (const char c : label) {
        text.append(c == '"' || c == '\\' ? "\\" : "")
            .append(c == '&' ? "&amp;" : std::string(1, c));
      }
      return text + '"';
    };
    write("digraph access {\n  rankdir=LR;\n  node [shape=box];\n");
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      write(fmt::format("  n{} [label={}];\n", i, quoted(boxes_[i])));
    }
    for (const auto& [from, to, label, dashed] : arrows_) {
      write(fmt::format("  n{} -> n{} [label={}{}];\n", from, to, quoted(label),
                        dashed ? ", style=dashed" : ""));
    }
    write("}\n");
  }

  [[nodiscard]] std::string as_mermaid() const {
    const auto quoted = [](std::string_view label) {
      constexpr std::string_view special = "\"#$%&<>\\`*_[]{}|";
      std::string text = "\"";
      for (const char c : label) {
        text += special.find(c) == std::string_view::npos ? std::string(1, c)
                                                          : fmt::format("#{:d};", c);
      }
      return text + '"';
    };
    std::string text = "flowchart LR\n";
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      text += fmt::format("  n{}[{}]\n", i, quoted(boxes_[i]));
    }
    for (const auto& [from, to, label, dashed] : arrows_) {
      text += fmt::format("  n{} {}|{}| n{}\n", from, dashed ? "-.->" : "-->", quoted(label), to);
    }
    return text;
  }

 private:
  std::size_t box(const std::string& label) {
    const auto [known, is_new] = positions_.emplace(label, boxes_.size());
    if (is_new) {
      boxes_.push_back(label);
    }
    return known->second;
  }

  std::vector<std::string> boxes_;
  StringMap<std::size_t> positions_;
  std::set<std::tuple<std::size_t, std::size_t, std::string, bool>> arrows_;
};

}  // namespace

void write_dot(const WhoCan& who, const Write& write) {
  Picture picture;
  const std::string goal = goal_of(who);
  for (const Answer& answer : who.answers) {
    const std::size_t end = picture.add(answer.subject, answer.route);
    picture.arrow(end, goal,
                  answer.bindings.empty() ? "includes" : describe(answer.bindings.front()->ref()));
  }
  picture.write_dot(write);
}

void write_dot(const IdentityAccess& access, const Write& write) {
  Picture picture;
  const auto add = [&](const Route& route, std::span<const Binding* const> bindings) {
    const std::size_t holder = picture.add(access.subject, route);
    for (const Binding* binding : bindings) {
      picture.arrow(holder, describe(binding->role), describe(binding->ref()));
    }
  };
  add({}, access.bindings);
  for (const Reached& reached : access.reached) {
    add(reached.route, reached.bindings);
  }
  picture.write_dot(write);
}

std::string as_mermaid(std::span<const Answer> answers) {
  Picture picture;
  for (const Answer& answer : answers) {
    picture.add(answer.subject, answer.route);
  }
  return picture.as_mermaid();
}

}  // namespace portcullis
