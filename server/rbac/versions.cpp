#include "rbac/versions.hpp"

#include <cstring>
#include <new>
#include <optional>

#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

/// Copies views into one block: arrays from its start, and then text, which needs no padding.
/// Without a block it only measures.
class Packer {
 public:
  Packer() = default;
  Packer(std::byte* block, const Packer& measured)
      : block_(block), text_start_(measured.array_bytes_) {}

  [[nodiscard]] std::size_t size() const { return array_bytes_ + text_bytes_; }

  Role pack(const Role& role) {
    return {.meta = pack(role.meta),
            .rules = pack(role.rules),
            .labels = pack(role.labels),
            .aggregates = pack(role.aggregates),
            .unknown_fields = pack(role.unknown_fields)};
  }

  Binding pack(const Binding& binding) {
    return {.meta = pack(binding.meta),
            .role = {binding.role.kind, pack(binding.role.ns), pack(binding.role.name)},
            .subjects = pack(binding.subjects),
            .problem = binding.problem};
  }

 private:
  std::string_view pack(std::string_view text) {
    const std::size_t offset = text_start_ + std::exchange(text_bytes_, text_bytes_ + text.size());
    if (block_ == nullptr || text.empty()) {
      return {};
    }
    return {static_cast<const char*>(std::memcpy(block_ + offset, text.data(), text.size())),
            text.size()};
  }

  template <typename T>
  std::span<const T> pack(std::span<const T> items) {
    static_assert(std::is_trivially_destructible_v<T> && sizeof(T) % alignof(void*) == 0);
    const std::size_t offset = std::exchange(array_bytes_, array_bytes_ + items.size_bytes());
    T* const copies = block_ == nullptr ? nullptr : reinterpret_cast<T*>(block_ + offset);
    for (std::size_t i = 0; i < items.size(); ++i) {
      const T copy = pack(items[i]);
      if (copies != nullptr) {
        std::construct_at(copies + i, copy);
      }
    }
    return {copies, copies == nullptr ? 0 : items.size()};
  }

  Rule pack(Rule rule) {
    for (const RuleField& field : rule_fields) {
      rule.*field.names = pack(rule.*field.names);
    }
    return rule;
  }

  Metadata pack(const Metadata& meta) {
    return {pack(meta.ns), pack(meta.name), pack(meta.resource_version), meta.incarnation};
  }
  Label pack(const Label& label) { return {pack(label.key), pack(label.value)}; }
  Subject pack(const Subject& subject) { return {subject.is_group, pack(subject.name)}; }
  UnknownField pack(const UnknownField& field) { return {field.rule, pack(field.key)}; }
  Requirement pack(const Requirement& each) { return {pack(each.key), each.op, pack(each.values)}; }

  std::byte* block_ = nullptr;
  std::size_t text_start_ = 0;
  std::size_t array_bytes_ = 0;
  std::size_t text_bytes_ = 0;
};

template <typename View>
Packer measure(const View& view) {
  Packer packer;
  packer.pack(view);
  return packer;
}

template <typename View>
std::shared_ptr<const View> own(const View& view) {
  struct Owner {
    Owner(const View& original, const Packer& measured)
        : block(measured.size()), copy(Packer(block.data(), measured).pack(original)) {}

    std::vector<std::byte> block;
    View copy;
  };
  const auto owner = std::make_shared<Owner>(view, measure(view));
  return {owner, &owner->copy};
}

}  // namespace

bool same_content(const Object& left, const Object& right) {
  if (left.role != nullptr && right.role != nullptr) {
    return std::ranges::equal(left.role->rules, right.role->rules) &&
           same_aggregation(*left.role, *right.role);
  }
  return left.binding != nullptr && right.binding != nullptr &&
         left.binding->role == right.binding->role &&
         std::ranges::equal(left.binding->subjects, right.binding->subjects);
}

StoredObject copy_of(const Object& object) {
  return object.role != nullptr ? StoredObject{.role = own(*object.role)}
                                : StoredObject{.binding = own(*object.binding)};
}

std::size_t size_of(const Object& object) {
  return (object.role != nullptr ? measure(*object.role) : measure(*object.binding)).size();
}

}  // namespace portcullis
