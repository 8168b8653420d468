// Portcullis with one more policy: people get their access through groups, never by name.
#include <portcullis/policy.hpp>

namespace {

using namespace portcullis;

class GroupsOnly final : public Policy {
 public:
  explicit GroupsOnly(const Settings& settings) : people_(settings["people"].text("*@*")) {}

  void evaluate(const Review& review, const Facts& /*facts*/, Findings& findings) const override {
    const auto subjects = review.object.binding->subjects;
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      if (!subjects[i].is_group && glob_match(people_, subjects[i].name)) {
        findings.push_back({.field = indexed("subjects", i),
                            .message = printable(subjects[i].name) + " is a person",
                            .fixes = {{"Bind their team's group instead"}},
                            // With a key, a person who was already bound does not block updates.
                            .violation = Violation{{std::string(subjects[i].name)}}});
      }
    }
  }

 private:
  std::string people_;
};

}  // namespace

int main(int argc, char** argv) {
  auto policies = built_in_policies();
  policies.push_back({.name = "groups-only",
                      .summary = "Denies a binding that names a person.",
                      .kinds = {Kind::RoleBinding, Kind::ClusterRoleBinding},
                      .make = make_policy<GroupsOnly>});
  return run(argc, argv, policies);
}
