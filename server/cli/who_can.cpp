#include "base/error.hpp"
#include "commands.hpp"
#include "portcullis/platform.hpp"
#include "rbac/own_identities.hpp"
#include "report/access.hpp"

namespace portcullis::cli {
namespace {

/// RBAC takes a subject called "*" literally, but among the administrators it would mean everyone.
bool reads_as_pattern(const Subject& subject) {
  return subject.name.find('*') != std::string_view::npos;
}

void find_administrators(const AccessMap& map, const Setup& setup, WhoCan& who) {
  const ClusterPlatform platform(setup.configuration->engine.platforms(),
                                 *setup.snapshot->discovery, setup.snapshot->live);
  const auto needs_listing = [&](const Subject& subject) {
    return !is_own_identity(subject, platform);
  };
  who.answers = map.administrators();
  who.cuts = map.best_cuts(needs_listing);
  for (const Answer& answer : who.answers) {
    if (!needs_listing(answer.subject)) {
      who.built_in.push_back(answer.subject);
    } else if (is_certain(answer.route) && !reads_as_pattern(answer.subject)) {
      who.to_declare.push_back(answer.subject);
    }
  }
}

class WhoCanCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    const Flag verb = flags.add("VERB", verb_, "Such as get, create or impersonate");
    flags.add("RESOURCE", resource_, "RESOURCE[.GROUP][/SUBRESOURCE], or a URL such as /metrics");
    flags.add("NAME", name_, "One object's name");
    flags.add("--admin", admin_, "List everyone who is in effect cluster-admin").excludes(verb);
    const Flag direct =
        flags.add("--direct", direct_, "Leave out those who need a step to get there");
    flags.add("--possible", possible_, "Include steps that depend on more than RBAC")
        .excludes(direct);
    flags.add_format(format_, {"text", "json", "dot"});
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    if (!admin_ && resource_.empty()) {
      throw InputError(
          "give a verb and a resource, as in \"who-can get secrets -n team-a\", or --admin");
    }
    const Setup setup(common, Setup::Reach::Always);
    leave_to_exit(setup.snapshot);
    const Rbac& rbac = setup.snapshot->rbac;
    std::optional<Question> question;
    if (!admin_) {
      question =
          Question::read(verb_, resource_, name_, common.ns, *setup.snapshot->discovery, rbac);
    }
    const auto indirect = possible_ ? AccessMap::Steps::Possible : AccessMap::Steps::Certain;
    const auto map =
        std::make_shared<const AccessMap>(rbac, direct_ ? AccessMap::Steps::None : indirect);
    leave_to_exit(map);
    WhoCan who{rbac};
    if (question) {
      who.question = &*question;
      who.answers = map->who_can(*question);
    } else {
      find_administrators(*map, setup, who);
    }
    print_parts([&](const Write& write) {
      if (format_ == "text") {
        write_text(who, write);
      } else if (format_ == "json") {
        write_json(who, write);
      } else {
        write_dot(who, write);
      }
    });
    return nothing_denied;
  }

 private:
  std::string verb_;
  std::string resource_;
  std::string name_;
  bool admin_ = false;
  bool direct_ = false;
  bool possible_ = false;
  std::string format_;
};

}  // namespace

CommandDefinition who_can_command() {
  return {.name = "who-can",
          .summary = "List who can do something, directly or by becoming someone else",
          .example = "portcullis who-can get secrets -n team-a",
          .command = std::make_unique<WhoCanCommand>()};
}

}  // namespace portcullis::cli
