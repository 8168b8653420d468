#include "admission/object_decoder.hpp"

#include <fmt/format.h>

#include "base/json_element.hpp"
#include "portcullis/finding.hpp"
#include "rbac/rule_fields.hpp"
#include "rbac/versions.hpp"

namespace portcullis {
namespace {

std::string_view type_name(Json value) {
  static constexpr std::array<std::string_view, 6> names{"null",     "a boolean", "a number",
                                                         "a string", "a list",    "an object"};
  return names.at(static_cast<std::size_t>(value.type()));
}

}  // namespace

FieldError FieldError::within(const std::string& parent) const {
  const std::string_view problem = trim(std::string_view(what()).substr(field_size_));
  const std::string_view dot = field().empty() || field().starts_with('[') ? "" : ".";
  return {fmt::format("{}{}{}", parent, dot, field()), std::string(problem)};
}

void ObjectDecoder::expect_null(Element value, std::string_view expected) {
  if (!value.is_null()) {
    throw FieldError("", fmt::format("must be {}, not {}", expected, type_name(to_json(value))));
  }
}

template <typename T, typename Decode>
std::span<T> ObjectDecoder::list(Element array, const Decode& decode) {
  simdjson::dom::array items;
  if (array.get(items) != simdjson::SUCCESS) {
    expect_null(array, "a list");
    return {};
  }
  const std::span<T> decoded = arena_->array<T>(items.size());
  std::size_t index = 0;
  try {
    for (const Element item : items) {
      // The parser's count stops at 2^24.
      if (index == decoded.size()) {
        throw TooLarge("a list has more entries than the limit");
      }
      decoded[index] = decode(item);
      ++index;
    }
  } catch (const FieldError& error) {
    throw error.within(indexed("", index));
  }
  return decoded;
}

Names ObjectDecoder::names(Element array) {
  return list<std::string_view>(array, [](Element item) { return text(item); });
}

Labels ObjectDecoder::labels(Element object) {
  const auto members = to_json(object).members();
  const auto labels = arena_->array<Label>(members.size());
  auto next = labels.begin();
  each_member(object, [&](auto key, Element value) { *next++ = {key, text(value)}; });
  return labels;
}

Metadata ObjectDecoder::metadata(Element element, const ObjectRef& ref) {
  Metadata meta{.ns = ref.ns, .name = ref.name};
  each_member(element, [&](std::string_view key, Element value) {
    if (key == "uid") {
      const std::string_view uid = to_json(value).text();
      meta.incarnation = uid.empty() ? 0 : hash_text(uid);
    } else if (key == "resourceVersion") {
      meta.resource_version = to_json(value).text();
    }
  });
  return meta;
}

Rule ObjectDecoder::rule(Element object, std::size_t index, std::vector<UnknownField>& unknown) {
  Rule rule;
  each_member(object, [&](std::string_view key, Element value) {
    if (const std::size_t field = position_in<rule_keys>(key); field < rule_keys.size()) {
      rule.*rule_fields.at(field).names = names(value);
    } else if (constexpr std::size_t most = 64; unknown.size() < most) {
      unknown.push_back({index, key});
    }
  });
  return rule;
}

Requirement ObjectDecoder::requirement(Element object) {
  static constexpr std::array<std::string_view, 4> operators{"In", "NotIn", "Exists",
                                                             "DoesNotExist"};
  Requirement requirement;
  std::string_view op;
  each_member(object, [&](std::string_view key, Element value) {
    if (key == "key") {
      requirement.key = text(value);
    } else if (key == "operator") {
      op = text(value);
    } else if (key == "values") {
      requirement.values = names(value);
    }
  });
  const auto* const found = std::ranges::find(operators, op);
  if (found == operators.end()) {
    throw InvalidObject(
        fmt::format("aggregationRule has the unknown operator \"{}\"", printable(op)));
  }
  requirement.op = static_cast<Requirement::Operator>(found - operators.begin());
  return requirement;
}

Selector ObjectDecoder::selector(Element object) {
  Labels equalities;
  Selector expressions;
  each_member(object, [&](std::string_view key, Element value) {
    if (key == "matchLabels") {
      equalities = labels(value);
    } else if (key == "matchExpressions") {
      expressions = list<Requirement>(value, [this](Element item) { return requirement(item); });
    }
  });
  const auto all = arena_->array<Requirement>(equalities.size() + expressions.size());
  const auto rest = std::ranges::transform(equalities, all.begin(), [](const Label& label) {
    return Requirement{.key = label.key, .values = {&label.value, 1}};
  });
  std::ranges::copy(expressions, rest.out);
  return all;
}

Role ObjectDecoder::role(Element object, const ObjectRef& ref) {
  Role role{.meta = {ref.ns, ref.name}};
  std::vector<UnknownField> unknown;
  const bool cluster_wide = ref.kind == Kind::ClusterRole;
  each_member(object, [&](std::string_view key, Element value) {
    if (key == "rules") {
      std::size_t index = 0;
      role.rules = list<Rule>(value, [&](Element item) { return rule(item, index++, unknown); });
    } else if (key == "metadata") {
      role.meta = metadata(value, ref);
      each_member(value, [&](std::string_view inner, Element member) {
        role.labels = cluster_wide && inner == "labels" ? labels(member) : role.labels;
      });
    } else if (cluster_wide && key == "aggregationRule") {
      each_member(value, [&](std::string_view inner, Element member) {
        if (inner == "clusterRoleSelectors") {
          role.aggregates = list<Selector>(member, [&](Element item) { return selector(item); });
        }
      });
    }
  });
  const auto unknown_fields = arena_->array<UnknownField>(unknown.size());
  std::ranges::copy(unknown, unknown_fields.begin());
  role.unknown_fields = unknown_fields;
  return role;
}

Subject ObjectDecoder::subject(Element object, Binding& binding) {
  std::string_view kind;
  std::string_view name;
  std::string_view ns;
  each_member(object, [&](std::string_view key, Element value) {
    if (key == "kind") {
      kind = text(value);
    } else if (key == "name") {
      name = text(value);
    } else if (key == "namespace") {
      ns = text(value);
    }
  });
  if (kind == "ServiceAccount") {
    return {.name = arena_->copy(fmt::format("{}{}:{}", service_account_prefix,
                                             ns.empty() ? binding.meta.ns : ns, name))};
  }
  if (kind != "User" && kind != "Group") {
    binding.problem = "a subject's kind must be User, Group or ServiceAccount";
    return {};
  }
  return {.is_group = kind == "Group", .name = name};
}

ObjectRef ObjectDecoder::role_ref(Element object, std::string_view binding_ns) {
  std::string_view kind;
  std::string_view name;
  each_member(object, [&](std::string_view key, Element value) {
    if (key == "kind") {
      kind = text(value);
    } else if (key == "name") {
      name = text(value);
    }
  });
  if (kind == "ClusterRole") {
    return {Kind::ClusterRole, "", name};
  }
  return {kind == "Role" && !binding_ns.empty() ? Kind::Role : Kind::Other, binding_ns, name};
}

Binding ObjectDecoder::binding(Element object, const ObjectRef& ref) {
  Binding binding{.meta = {ref.ns, ref.name}};
  each_member(object, [&](std::string_view key, Element value) {
    if (key == "metadata") {
      binding.meta = metadata(value, ref);
    } else if (key == "roleRef") {
      binding.role = role_ref(value, binding.meta.ns);
    } else if (key == "subjects") {
      binding.subjects = list<Subject>(value, [&](Element item) { return subject(item, binding); });
    }
  });
  if (binding.role.kind == Kind::Other || binding.role.name.empty()) {
    binding.problem = ref.ns.empty() ? "roleRef must name a ClusterRole"
                                     : "roleRef must name a Role or a ClusterRole";
  }
  return binding;
}

User ObjectDecoder::user(Element info) {
  User user;
  each_member(info, [&](std::string_view key, Element value) {
    if (key == "username") {
      user.name = text(value);
    } else if (key == "groups") {
      user.groups = names(value);
    } else if (key == "uid") {
      user.uid = text(value);
    } else if (key == "extra") {
      user.extra = to_json(value);
    }
  });
  return user;
}

Kind kind_of(Json object) {
  std::string_view api_version = object["apiVersion"].text();
  return kind_of(take_until(api_version, '/'), object["kind"].text());
}

ObjectRef identify(Json object, const ObjectRef& fallback) {
  ObjectRef ref{.kind = fallback.kind};
  std::string_view name_prefix;
  ObjectDecoder::each_member(to_element(object), [&](std::string_view outer, auto metadata) {
    if (outer != "metadata") {
      return;
    }
    ObjectDecoder::each_member(metadata, [&](std::string_view key, auto value) {
      if (key == "name") {
        ref.name = ObjectDecoder::text(value);
      } else if (key == "namespace") {
        ref.ns = ObjectDecoder::text(value);
      } else if (key == "generateName") {
        name_prefix = ObjectDecoder::text(value);
      }
    });
  });
  const auto either = [](std::string_view a, std::string_view b) { return a.empty() ? b : a; };
  ref.name = either(ref.name, either(fallback.name, name_prefix));
  ref.ns = info(ref.kind).namespaced ? either(ref.ns, either(fallback.ns, "default")) : "";
  return ref;
}

StoredObject decode_stored(Json object, const ObjectRef& fallback) {
  if (object.type() != Json::Type::Object) {
    throw FieldError("", "must be an object");
  }
  const ObjectRef ref = identify(object, fallback);
  alignas(void*) std::array<std::byte, 4096> first_block;  // NOLINT(*-pro-type-member-init)
  Arena arena(first_block);
  ObjectDecoder decoder(arena);
  if (is_role(ref.kind)) {
    const Role role = decoder.role(to_element(object), ref);
    return copy_of({.role = &role});
  }
  const Binding binding = decoder.binding(to_element(object), ref);
  return copy_of({.binding = &binding});
}

}  // namespace portcullis
