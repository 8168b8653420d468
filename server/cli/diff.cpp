#include "base/error.hpp"
#include "commands.hpp"
#include "report/access.hpp"
#include "sources/files/file_cluster.hpp"

namespace portcullis::cli {
namespace {

/// There may be none, as before a chart's first install.
std::vector<StoredObject> read_rbac(const std::string& path, const std::string& default_ns) {
  FileCluster files(nullptr);
  std::vector<StoredObject> objects;
  read_manifests({&path, 1}, default_ns, [&](const Manifest& manifest) {
    const StoredObject object = files.add(manifest);
    if (object.binding && object.binding->problem != nullptr) {
      throw InputError(object.binding->problem);
    }
    if (object) {
      objects.push_back(object);
    }
  });
  return objects;
}

RbacStore with(RbacStore rbac, std::span<const StoredObject> objects) {
  for (const StoredObject& object : objects) {
    rbac.put(object);
  }
  rbac.settle();
  return rbac;
}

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
    const auto old_objects = read_rbac(old_, common.default_ns());
    const auto new_objects = read_rbac(new_, common.default_ns());
    // Both are laid over the cluster, from which NEW deletes what only OLD has.
    RbacStore rest = setup.snapshot->rbac;
    const RbacStore before = with(rest, old_objects);
    for (const StoredObject& object : old_objects) {
      rest.erase(object.ref());
    }
    const RbacStore after = with(rest, new_objects);
    const AccessDiff diff(before, after);
    if (format_ == "text") {
      print(as_text(diff));
    } else {
      print(format_ == "json" ? as_json(diff) : as_markdown(diff));
    }
    return exit_code_ && !diff.empty() ? something_denied : nothing_denied;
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
