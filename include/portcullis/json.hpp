#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace portcullis {

/// A read-only view of a parsed JSON value, valid while its document lives. A missing value reads
/// as null, so look-ups chain without checks.
class Json {
 public:
  enum class Type : std::uint8_t { Null, Boolean, Number, String, Array, Object };

  [[nodiscard]] Type type() const;
  explicit operator bool() const { return type() != Type::Null; }

  Json operator[](std::string_view key) const;
  /// Follows a path such as "spec.release.image".
  [[nodiscard]] Json at(std::string_view dotted_path) const;

  /// Each of these gives its type's empty value if the JSON value has another type.
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] bool is_true() const;
  [[nodiscard]] std::vector<Json> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Json>> members() const;

  [[nodiscard]] std::string serialize() const;

  /// Deep equality. The order of an object's members does not count, and null equals missing.
  friend bool operator==(const Json& left, const Json& right);

 private:
  // The parser's handle, kept opaque so that policies compile without the parser's header.
  [[maybe_unused]] std::array<std::uintptr_t, 2> handle_{};
};

}  // namespace portcullis
