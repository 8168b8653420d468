#include "rbac/near_miss.hpp"

#include <fmt/format.h>

#include <cctype>

#include "rbac/misspelling.hpp"

namespace portcullis {

Account::Account(std::string_view user) : ns(service_account_namespace(user)) {
  if (!ns.empty()) {
    name = user.substr(std::min(user.size(), service_account_prefix.size() + ns.size() + 1));
  }
}

std::string Account::described() const {
  return fmt::format("ServiceAccount {}/{}", printable(ns), printable(name));
}

std::string account_user(std::string_view ns, std::string_view name) {
  return fmt::format("{}{}:{}", service_account_prefix, ns, name);
}

std::string letters_of(std::string_view name) {
  std::string letters = lowercase(name);
  std::erase_if(letters, [](unsigned char c) { return std::ispunct(c) != 0; });
  return letters;
}

bool is_typo(std::string_view left, std::string_view right) {
  constexpr std::size_t shortest_word = 5;
  if (!is_slip_for(left, right)) {
    return false;
  }
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  const auto word_at = [&](std::string_view name) {
    const std::size_t start = at == 0 ? 0 : name.find_last_of("-:.", at - 1) + 1;
    return name.substr(start, name.find_first_of("-:.", at) - start);
  };
  const std::string_view longer = word_at(left.size() > right.size() ? left : right);
  return longer.size() >= shortest_word &&
         longer.find_first_of("0123456789") == std::string_view::npos;
}

bool is_slip(std::string_view left, std::string_view right) {
  return letters_of(left) == letters_of(right) || is_typo(left, right);
}

std::string_view stem_of(std::string_view name) {
  for (const std::string_view suffix : {"-cluster-role", "-clusterrole", "-role",
                                        "-service-account", "-serviceaccount", "-account", "-sa"}) {
    if (name.ends_with(suffix)) {
      return name.substr(0, name.size() - suffix.size());
    }
  }
  return name;
}

bool is_prefixed(std::string_view longer, std::string_view name) {
  return longer.size() > name.size() && longer.ends_with(name) &&
         longer[longer.size() - name.size() - 1] == '-';
}

bool is_near_name(std::string_view left, std::string_view right) {
  left = stem_of(left);
  right = stem_of(right);
  return is_prefixed(left, right) || is_prefixed(right, left) || is_slip(left, right);
}

}  // namespace portcullis
