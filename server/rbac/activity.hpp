#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "portcullis/string_map.hpp"
#include "rbac/store.hpp"

namespace portcullis {

/// What accounts did on a cluster, with every repeat folded away: it grows with the number of
/// different things done, and not with how often. The order in which they are added does not count.
class Activity {
 public:
  /// Why an account needs a permission, the best reason first.
  enum class Reason : std::uint8_t { Used, Refused, Granted };

  /// Where a request was made.
  struct Place {
    std::string_view ns{};
    /// No cluster-wide binding let the account in: one in that namespace did, or it was refused.
    bool by_role_binding = false;
  };

  /// One permission that one account needs in one place.
  struct Use {
    Reason reason;
    Place place;
    Rule rule;
    /// Equal for equal rules, and a stable order for them.
    std::string_view rule_key;
    /// The only objects that it asked for, sorted; empty if it needs any that `rule` reaches.
    std::vector<std::string_view> names;
  };

  struct Account {
    std::string_view user;
    std::set<std::string, std::less<>> groups{};
    /// The roles that it wrote.
    std::set<ObjectRef> roles{};
    /// The roles that it bound someone to, and where.
    std::map<std::pair<std::string_view, ObjectRef>, Place> bound{};
    /// The roles and bindings that it wrote, but whose content is not known.
    std::map<ObjectRef, Place> unseen{};

   private:
    friend class Activity;
    explicit Account(std::string_view name) : user(name) {}

    /// Positions of texts, of which 0 is the empty one. All are 0 once any name will do.
    using FewNames = std::array<std::uint32_t, 3>;
    /// By rule, namespace, reason and kind of binding.
    boost::unordered_flat_map<std::uint64_t, FewNames> uses_;
  };

  static constexpr std::size_t default_capacity = std::size_t{256} * 1024 * 1024;

  /// Adding throws InputError once it holds about `capacity` bytes.
  explicit Activity(std::size_t capacity = default_capacity) : capacity_(capacity) { intern(""); }
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  ~Activity() = default;

  /// Adds the account if it is new. The reference stays valid.
  Account& account(std::string_view user);
  /// Sorted by name.
  [[nodiscard]] std::vector<const Account*> accounts() const;
  [[nodiscard]] std::vector<Use> uses(const Account& account) const;
  /// The roles that users without an account here wrote.
  [[nodiscard]] const std::set<ObjectRef>& other_roles() const { return other_roles_; }

  /// `name` is the one object that was asked for, if any; `rule` may then be narrowed to it.
  void add_use(Account& account, Reason reason, Place place, const Rule& rule,
               std::string_view name = {});
  void add_group(Account& account, std::string_view group);
  /// `writer` is null for a user without an account here.
  void add_role(Account* writer, const ObjectRef& role);
  /// Records what writing `content` takes. If that is empty, `object` is left for `complete`.
  /// `reason` is `Refused` if the write was.
  void add_content(Account& writer, Reason reason, Place place, const ObjectRef& object,
                   const Object& content);

  /// Call once, at the end. Takes the content that is not known from `cluster`, where it can.
  void complete(const RbacStore& cluster);

 private:
  /// Counts `entries` new ones, with `text_size` bytes of text, against the capacity.
  void grow(std::size_t entries, std::size_t text_size = 0);
  void add_bind(Account& writer, Reason reason, Place place, const ObjectRef& role);
  std::uint32_t intern(std::string_view text);
  std::string_view kept(std::string_view text) { return texts_[intern(text)]; }
  ObjectRef kept(const ObjectRef& object);
  std::uint32_t intern(const Rule& rule);

  std::size_t capacity_;
  std::size_t size_ = 0;
  std::deque<std::string> texts_;
  StringMap<std::uint32_t, std::string_view> text_positions_;
  RuleList rules_;
  std::deque<std::string> rule_keys_;
  StringMap<std::uint32_t, std::string_view> rule_positions_;
  std::string scratch_key_;
  std::deque<Account> accounts_;
  StringMap<Account*, std::string_view> accounts_by_user_;
  std::set<ObjectRef> other_roles_;
};

/// "system:serviceaccount:{namespace}:NAME" for a service account; empty for any other user.
std::string in_any_namespace(std::string_view user);

}  // namespace portcullis
