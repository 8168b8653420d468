#include "base/error.hpp"
#include "commands.hpp"
#include "report/policy_status.hpp"

namespace portcullis::cli {
namespace {

int list_policies(const CommonOptions& common, const std::string& name) {
  Setup setup(common, Setup::Reach::OnlyIfAsked);
  const Engine& engine = setup.configuration->engine;
  // As `serve` would have them: every review has a requester.
  const EnumSet<Need> met = setup.evaluator().met_needs(true);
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

class PoliciesCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("NAME", name_, "Show this one in full");
    flags.add_common();
  }

  int run(const CommonOptions& common) override { return list_policies(common, name_); }

 private:
  std::string name_;
};

}  // namespace

CommandDefinition policies_command() {
  return {.name = "policies",
          .summary = "List the policies, their modes and preconditions",
          .example = "portcullis policies platform-rules",
          .command = std::make_unique<PoliciesCommand>()};
}

}  // namespace portcullis::cli
