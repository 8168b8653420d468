#include "base/error.hpp"
#include "commands.hpp"
#include "report/access.hpp"

namespace portcullis::cli {
namespace {

class PermissionsCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("USER", user_, "A user's name, or system:serviceaccount:NAMESPACE:NAME").required();
    flags.add("--as-group", groups_, "One of that user's groups; may be repeated").takes("GROUP");
    flags.add("--possible", possible_, "Include steps that depend on more than RBAC");
    flags.add_format(format_, {"text", "json", "dot"});
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    if (user_.empty()) {
      throw InputError("the user's name is empty");
    }
    const Setup setup(common, Setup::Reach::Always);
    leave_to_exit(setup.snapshot);
    const Rbac& rbac = setup.snapshot->rbac;
    Reach reach(rbac, {.possible = possible_, .exhaustive = true});
    const std::vector<std::string_view> groups(groups_.begin(), groups_.end());
    const auto access = IdentityAccess::of({false, user_}, groups, reach);
    print_parts([&](const Write& write) {
      if (format_ == "text") {
        write_text(access, rbac, write);
      } else if (format_ == "json") {
        write_json(access, rbac, write);
      } else {
        write_dot(access, write);
      }
    });
    return nothing_denied;
  }

 private:
  std::string user_;
  std::vector<std::string> groups_;
  bool possible_ = false;
  std::string format_;
};

}  // namespace

CommandDefinition permissions_command() {
  return {.name = "permissions",
          .summary = "Show what one identity can do, and whom it can become",
          .example = "portcullis permissions ann --as-group developers",
          .command = std::make_unique<PermissionsCommand>()};
}

}  // namespace portcullis::cli
