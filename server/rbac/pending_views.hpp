#pragma once

#include <span>
#include <vector>

#include "rbac/store.hpp"

// A pending write has been admitted, and may or may not have been stored. These two views are the
// extremes of what RBAC may then be, so a write that is sound in both is sound whatever happened.
namespace portcullis {

/// The pending versions of objects. An object's second version is in the second store, and so on.
using PendingVersions = std::span<const RbacStore>;

/// The stored objects and every pending version, side by side: all that anyone may have.
class RbacAtMost final : public RbacView {
 public:
  RbacAtMost(const Rbac& stored, PendingVersions pending) : RbacView(stored), pending_(pending) {}

  [[nodiscard]] const Role* role(const ObjectRef& ref) const override;
  [[nodiscard]] std::vector<const Role*> versions_of(const ObjectRef& role) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_of(const User& user,
                                                        std::string_view ns) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_to(const ObjectRef& role) const override;
  [[nodiscard]] std::vector<const Role*> aggregators() const override;
  [[nodiscard]] std::vector<const Role*> selected_by(Selector selector) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_naming(const Subject& subject) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_in(std::string_view ns) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_leaving(std::string_view ns) const override;
  [[nodiscard]] std::vector<const Role*> roles_aimed_at(const ObjectRef& aim) const override;
  [[nodiscard]] std::vector<const Role*> roles_in(std::string_view ns) const override;

  /// The objects with a pending version that look-ups have met, with repeats. While there are none,
  /// every answer has been the same as from the stored objects alone.
  [[nodiscard]] const std::vector<ObjectRef>& met() const { return met_; }

 private:
  /// Joins what `look_up` finds among the stored objects and in each store of pending versions.
  template <typename LookUp>
  auto joined(const LookUp& look_up) const;

  PendingVersions pending_;
  mutable std::vector<ObjectRef> met_;
};

/// The stored objects that no pending write replaces: what everyone has for certain.
class RbacAtLeast final : public RbacView {
 public:
  RbacAtLeast(const Rbac& stored, PendingVersions pending) : RbacView(stored), pending_(pending) {}

  [[nodiscard]] const Role* role(const ObjectRef& ref) const override;
  [[nodiscard]] std::vector<const Role*> versions_of(const ObjectRef& role) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_of(const User& user,
                                                        std::string_view ns) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_to(const ObjectRef& role) const override;
  [[nodiscard]] std::vector<const Role*> aggregators() const override;
  [[nodiscard]] std::vector<const Role*> selected_by(Selector selector) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_naming(const Subject& subject) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_in(std::string_view ns) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_leaving(std::string_view ns) const override;
  [[nodiscard]] std::vector<const Role*> roles_aimed_at(const ObjectRef& aim) const override;
  [[nodiscard]] std::vector<const Role*> roles_in(std::string_view ns) const override;

 private:
  template <typename T>
  [[nodiscard]] std::vector<const T*> certain(std::vector<const T*> objects) const;

  PendingVersions pending_;
};

}  // namespace portcullis
