#include "commands.hpp"
#include "report/explanation.hpp"

namespace portcullis::cli {
namespace {

class ExplainCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("LOG", logs_,
              "Text or audit logs, gzipped or not, or - for standard input (the default)");
    flags.add("--as", caller_, "The caller, for errors that do not name one").takes("USER");
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    Setup setup(common, Setup::Reach::OnlyIfAsked);
    ErrorSummary summary(*setup.snapshot->discovery, common.ns, caller_);
    for (const std::string& log : logs_) {
      summary.read(log);
    }
    setup.evaluator().with_facts([&](const Facts& facts) {
      write_explanation(summary, *setup.snapshot, facts, setup.configuration->delegations, print);
    });
    return nothing_denied;
  }

 private:
  std::vector<std::string> logs_{"-"};
  std::string caller_;
};

}  // namespace

CommandDefinition explain_command() {
  return {.name = "explain",
          .summary = "Find the cause of forbidden errors in logs, and the smallest fix",
          .example = "kubectl logs POD | portcullis explain --kubeconfig ~/.kube/config",
          .command = std::make_unique<ExplainCommand>()};
}

}  // namespace portcullis::cli
