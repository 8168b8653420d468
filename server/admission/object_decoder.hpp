#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>

#include "admission/decode.hpp"

namespace portcullis {

/// Turns parsed JSON into views of its text. As in Kubernetes, null is any type's empty value.
class ObjectDecoder {
 public:
  using Element = simdjson::dom::element;

  explicit ObjectDecoder(Arena& arena) : arena_(&arena) {}

  Role role(Element object, const ObjectRef& ref);
  Binding binding(Element object, const ObjectRef& ref);
  User user(Element info);

  static std::string_view text(Element value) {
    std::string_view text;
    if (value.get(text) != simdjson::SUCCESS) [[unlikely]] {
      expect_null(value, "a string");
    }
    return text;
  }

  /// Calls `visit(key, value)` for each member, and names the member in any FieldError.
  template <typename Visit>
  static void each_member(Element object, const Visit& visit) {
    simdjson::dom::object members;
    if (object.get(members) != simdjson::SUCCESS) {
      expect_null(object, "an object");
      return;
    }
    for (const auto [key, value] : members) {
      try {
        visit(key, value);
      } catch (const FieldError& error) {
        throw error.within(printable(key));
      }
    }
  }

 private:
  static void expect_null(Element value, std::string_view expected);

  template <typename T, typename Decode>
  std::span<T> list(Element array, const Decode& decode);

  Names names(Element array);
  Labels labels(Element object);
  static Metadata metadata(Element element, const ObjectRef& ref);
  Rule rule(Element object, std::size_t index, std::vector<UnknownField>& unknown);
  Requirement requirement(Element object);
  Selector selector(Element object);
  Subject subject(Element object, Binding& binding);
  static ObjectRef role_ref(Element object, std::string_view binding_ns);

  Arena* arena_;
};

}  // namespace portcullis
