#include "rbac/misspelling.hpp"

#include <fmt/format.h>

#include <array>

#include "portcullis/discovery.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// The most common first.
constexpr auto resource_verbs = std::to_array<std::string_view>(
    {"get", "list", "watch", "create", "update", "patch", "delete", "*", "deletecollection", "use",
     "bind", "escalate", "impersonate", "approve", "sign", "attest", "proxy",
     "request-serviceaccounts-token-audience", "unsafe-delete-ignore-read-errors"});
constexpr auto url_verbs = std::to_array<std::string_view>(
    {"get", "*", "head", "post", "put", "patch", "delete", "options"});

/// Words of kubectl, HTTP and plain English that people take for verbs.
struct FalseVerb {
  std::string_view word;
  std::string_view verb;
  /// Where the verb belongs, if not on the resource itself.
  std::string_view subresource{};
};

constexpr auto false_verbs = std::to_array<FalseVerb>({
    {"describe", "get"},
    {"read", "get"},
    {"view", "get"},
    {"add", "create"},
    {"post", "create"},
    {"put", "update"},
    {"replace", "update"},
    {"write", "update"},
    {"modify", "update"},
    {"edit", "patch"},
    {"apply", "patch"},
    {"remove", "delete"},
    {"logs", "get", "log"},
    {"exec", "create", "exec"},
    {"attach", "create", "attach"},
    {"port-forward", "create", "portforward"},
    {"portforward", "create", "portforward"},
    {"evict", "create", "eviction"},
    {"scale", "patch", "scale"},
});

}  // namespace

Edit RuleTerm::replaced_by(std::string_view spelling) const {
  return Edit::replace({}, indexed(list, index), std::string(spelling));
}

Edit RuleTerm::removed() const {
  return Edit::remove({}, entries.size() == 1 ? "" : indexed(list, index));
}

Misspelling RuleTerm::rewrite(std::string problem, std::string_view spelling,
                              bool is_certain) const {
  return {std::move(problem),
          "Write " + quote(spelling),
          {replaced_by(spelling)},
          is_certain ? Misspelling::Confidence::Certain : Misspelling::Confidence::Mistake};
}

Misspelling RuleTerm::drop(std::string problem, std::string advice) const {
  return {std::move(problem), std::move(advice), {removed()}, Misspelling::Confidence::DeadHere};
}

bool is_slip_for(std::string_view word, std::string_view meant) {
  const auto [typed, wanted] = std::ranges::mismatch(word, meant);
  const bool is_swap = word.size() == meant.size() && word.end() - typed >= 2 &&
                       typed[0] == wanted[1] && typed[1] == wanted[0] &&
                       std::equal(typed + 2, word.end(), wanted + 2);
  return is_swap || nearest(word, {&meant, 1}, word.size() < 3 ? 0 : 1);
}

bool is_only_reading(std::string_view word, std::string_view meant, Names candidates) {
  // A shorter word is one slip from too many others: "set" need not mean "get".
  constexpr std::size_t shortest = 4;
  return lowercase(word) == meant ||
         (word.size() >= shortest && std::ranges::all_of(candidates, [&](const auto& candidate) {
            return is_slip_for(word, candidate) == (candidate == meant);
          }));
}

std::optional<Misspelling> check_verb(const RuleTerm& verb, bool on_urls, bool all_built_in) {
  const std::string_view word = verb.text();
  const Names valid = on_urls ? Names(url_verbs) : Names(resource_verbs);
  // Kubernetes' newer verbs are qualified, as in "impersonate:user-info".
  if (contains(valid, word) || word.find(':') != std::string_view::npos) {
    return std::nullopt;
  }
  std::string problem =
      fmt::format("no request {}has the verb \"{}\"", on_urls ? "for a URL " : "", printable(word));
  std::optional<std::string_view> meant;
  const auto* const known = std::ranges::find(false_verbs, lowercase(word), &FalseVerb::word);
  if (known == false_verbs.end() || on_urls || !all_built_in) {
    const auto slip =
        std::ranges::find_if(valid, [&](auto real) { return is_slip_for(word, real); });
    meant = nearest(word, valid, 0);
    if (!meant && slip != valid.end()) {
      meant = *slip;
    }
  } else if (known->subresource.empty()) {
    meant = known->verb;
  } else {
    return verb.drop(std::move(problem),
                     fmt::format("Drop it; what it suggests is {} on the subresource {}",
                                 known->verb, known->subresource));
  }
  // Any add-on may ask the authorizer about a verb of its own, on any resource.
  if (!meant) {
    return on_urls ? std::optional(verb.drop(std::move(problem))) : std::nullopt;
  }
  const bool is_slip = is_only_reading(word, *meant, valid);
  if (!is_slip && contains(verb.entries, *meant)) {
    return verb.drop(std::move(problem), fmt::format("Drop it; the rule has {} already", *meant));
  }
  // "find" is one slip from "bind", which nobody should be given unseen.
  const bool is_ordinary = on_urls || request_verb(*meant).any() || lowercase(word) == *meant;
  return verb.rewrite(std::move(problem), *meant, is_slip && is_ordinary);
}

}  // namespace portcullis
