#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What an audit log's names say about the names of the next run.
namespace portcullis {

/// Whether `name`, seen in `ns`, will probably differ next time: it has a number, hash or random
/// suffix among its words, or is made from its namespace's name.
bool looks_generated(std::string_view name, std::string_view ns = {});

/// Globs that together match all of `names`. Two or more names with the same first or last words
/// become one glob, such as "shop-*-cache", unless `overreaches` it. The rest stand for themselves.
std::set<std::string> name_patterns(std::set<std::string_view> names,
                                    const std::function<bool(std::string_view glob)>& overreaches);

/// Finds the names that a glob may match, without a pass over all of them.
class NameIndex {
 public:
  explicit NameIndex(const std::set<std::string_view>& names);

  /// Those that start as `glob` does, or those that end as it does, whichever are fewer.
  [[nodiscard]] std::span<const std::string_view> candidates(std::string_view glob) const;

 private:
  std::vector<std::string_view> by_start_;
  std::vector<std::string_view> by_end_;
};

}  // namespace portcullis
