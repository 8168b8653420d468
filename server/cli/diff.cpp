#include "base/error.hpp"
#include "commands.hpp"
#include "report/access.hpp"
#include "sources/files/revisions.hpp"

namespace portcullis::cli {
namespace {

class DiffCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("OLD", old_, "A file, a folder, or - for standard input").required();
    flags.add("NEW", new_, "Likewise").required();
    flags.add("--exit-code", exit_code_, "Exit with 1 if anyone's access changes");
    flags.add_format(format_, {"text", "json", "markdown"});
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    if (old_ == "-" && new_ == "-") {
      throw InputError("only one of OLD and NEW can be standard input");
    }
    const Setup setup(common, Setup::Reach::OnlyIfAsked);
    const auto revisions = std::make_shared<const Revisions>(
        read_revisions(setup.snapshot->rbac, old_, new_, common.default_ns()));
    const auto diff = std::make_shared<const AccessDiff>(revisions->before, revisions->after);
    leave_to_exit(revisions);
    leave_to_exit(diff);
    print_parts([&](const Write& write) {
      if (format_ == "text") {
        write_text(*diff, write);
      } else if (format_ == "json") {
        write_json(*diff, write);
      } else {
        write(as_markdown(*diff));
      }
    });
    return exit_code_ && !diff->empty() ? something_denied : nothing_denied;
  }

 private:
  std::string old_;
  std::string new_;
  bool exit_code_ = false;
  std::string format_;
};

}  // namespace

CommandDefinition diff_command() {
  return {.name = "diff",
          .summary = "Show what a change to manifests does to who can do what",
          .example = "portcullis diff old/ new/ --format markdown",
          .command = std::make_unique<DiffCommand>()};
}

}  // namespace portcullis::cli
