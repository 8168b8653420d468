#include "base/error.hpp"
#include "cli/commands.hpp"
#include "report/policy_status.hpp"

namespace portcullis::cli {

int list_policies(const CommonOptions& common, const std::string& name) {
  Setup setup(common, Setup::Reach::OnlyIfAsked);
  const Engine& engine = setup.configuration->engine;
  // As `serve` would have them: every review has a requester.
  const EnumSet<Need> met = setup.judge().met_needs(true);
  if (name.empty()) {
    print(policies_as_table(engine, met));
    return nothing_denied;
  }
  std::vector<std::string_view> names;
  for (const ActivePolicy& policy : engine.policies()) {
    if (policy.definition.name == name) {
      print(policy_in_full(policy, met));
      return nothing_denied;
    }
    names.push_back(policy.definition.name);
  }
  throw InputError(unknown_word("policy", name, names));
}

}  // namespace portcullis::cli
