#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "portcullis/finding.hpp"

namespace portcullis {

/// A term of a rule that can never match, and what to do about it.
struct Misspelling {
  enum class Confidence : std::uint8_t {
    /// It matches nothing here, but may on a newer, older or different cluster.
    DeadHere,
    /// It is a mistake anywhere, but what was meant is a guess.
    Mistake,
    /// The edits are what was plainly meant.
    Certain,
  };

  std::string problem;
  std::string advice;
  /// They name no object, and their fields are within the rule, as in "verbs[0]". The empty field
  /// is the rule itself.
  std::vector<Edit> edits{};
  Confidence confidence = Confidence::Mistake;
  /// Another way out, which grants more than the advice does.
  std::string alternative{};
};

/// One entry of one of a rule's lists.
struct RuleTerm {
  std::string_view list;
  Names entries;
  std::size_t index;

  [[nodiscard]] std::string_view text() const { return entries[index]; }
  [[nodiscard]] Edit replaced_by(std::string_view spelling) const;
  /// A list cannot be left empty, so its only entry takes the rule with it.
  [[nodiscard]] Edit removed() const;

  [[nodiscard]] Misspelling rewrite(std::string problem, std::string_view spelling,
                                    bool is_certain) const;
  [[nodiscard]] Misspelling drop(std::string problem, std::string advice = "Drop it") const;
};

/// Whether one letter added, dropped, changed or swapped with the next makes `word` of `meant`.
bool is_slip_for(std::string_view word, std::string_view meant);
/// Whether `meant` is one slip of the finger from `word`, and no other candidate is as near.
bool is_only_reading(std::string_view word, std::string_view meant, Names candidates);

/// `all_built_in` says that every group of the rule is one of Kubernetes' own.
std::optional<Misspelling> check_verb(const RuleTerm& verb, bool on_urls, bool all_built_in);

}  // namespace portcullis
