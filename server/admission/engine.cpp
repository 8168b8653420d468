#include "admission/engine.hpp"

#include <fmt/format.h>

#include <array>

#include "embedded/platforms.hpp"

namespace portcullis {
namespace {

constexpr std::array<std::string_view, 4> mode_names{"enforce", "warn", "audit", "off"};

Mode read_mode(const Settings& mode) { return static_cast<Mode>(mode.choice(mode_names, 0)); }

}  // namespace

std::string_view to_string(Mode mode) { return mode_names.at(static_cast<std::size_t>(mode)); }

void Engine::add_defaults(SettingsTree& tree, std::span<const PolicyDefinition> definitions) {
  tree.add({"built-in platforms", std::string(embedded::platforms)}, SettingsTree::Layer::BuiltIn);
  for (const PolicyDefinition& definition : definitions) {
    tree.add({fmt::format("built-in {}", definition.name), std::string(definition.defaults)},
             SettingsTree::Layer::BuiltIn);
  }
}

Engine::Engine(const Settings& root, std::span<const PolicyDefinition> definitions)
    : platforms_(root["platforms"], root["platform"]) {
  std::vector<std::string_view> names;
  for (const PolicyDefinition& definition : definitions) {
    if (contains(names, definition.name)) {
      throw std::logic_error(fmt::format("two policies are named {}", definition.name));
    }
    const Settings settings = root["policies"][definition.name];
    policies_.push_back({.definition = definition,
                         .index = names.size(),
                         .mode = read_mode(settings["mode"]),
                         .policy = definition.make(settings)});
    names.push_back(definition.name);
  }
  for (const Settings& exemption : root["exemptions"].items()) {
    policies_[exemption.require("policy").choice(names, 0)].exemptions.emplace_back(exemption);
  }
  cap(read_mode(root["maxMode"]));
}

void Engine::cap(Mode mode) {
  for (ActivePolicy& policy : policies_) {
    policy.mode = std::max(policy.mode, mode);
  }
}

}  // namespace portcullis
