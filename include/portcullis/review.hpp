#pragma once

#include <cstdint>
#include <string_view>

#include "portcullis/json.hpp"
#include "portcullis/objects.hpp"

namespace portcullis {

enum class Operation : std::uint8_t { Create, Update, Delete, Connect };

/// "CREATE", as on the wire.
std::string_view to_string(Operation operation);

/// One version of the reviewed object. At most one of `role` and `binding` is set.
struct Object {
  const Role* role = nullptr;
  const Binding* binding = nullptr;
  /// Null for a role or binding that comes from the cluster cache.
  Json json{};

  explicit operator bool() const { return role != nullptr || binding != nullptr || json; }
};

/// A write to judge, whether it came from the API server, a file or an audit.
struct Review {
  std::string_view uid{};
  Operation operation = Operation::Create;
  ObjectRef target{};
  /// Null when nobody in particular is writing, as in an audit.
  const User* user = nullptr;
  /// The API server has already checked that the user may write this kind of object.
  bool authorized = false;
  bool dry_run = false;
  /// Empty on DELETE.
  Object object{};
  /// Empty on CREATE.
  Object old{};
};

/// An UPDATE of nothing but finalizers or owner references, which garbage collection must be able
/// to make.
bool changes_only_lifecycle(const Review& review);

}  // namespace portcullis
