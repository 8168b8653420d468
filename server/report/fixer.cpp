#include "report/fixer.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "sources/files/splice.hpp"

namespace portcullis {
namespace {

/// Fixes to one list take a round each. This only stops two fixes that undo each other.
constexpr int most_rounds = 100;

/// The splices for one file in one round.
class Round {
 public:
  /// False if the plan touches text that an earlier one changes; its turn then comes later.
  bool take(const SplicePlan& plan) {
    yaml::Span all = plan.splices.front().claim;
    for (const Splice& splice : plan.splices) {
      all = {std::min(all.begin, splice.claim.begin), std::max(all.end, splice.claim.end)};
    }
    if (const auto next = claims_.lower_bound(all.end);
        next != claims_.begin() && std::prev(next)->second > all.begin) {
      return false;
    }
    claims_[all.begin] = all.end;
    splices.insert(splices.end(), plan.splices.begin(), plan.splices.end());
    return true;
  }

  std::vector<Splice> splices;

 private:
  std::map<std::uint32_t, std::uint32_t> claims_;
};

class Drafts {
 public:
  explicit Drafts(std::span<const std::string> paths) {
    std::ranges::transform(paths, std::inserter(given_, given_.end()), identity);
  }

  TextFile read(const std::string& path) {
    const auto [entry, is_new] = files_.try_emplace(identity(path));
    if (is_new) {
      try {
        entry->second.original = read_text(path);
      } catch (const InputError&) {
        files_.erase(entry);
        throw;
      }
    }
    const Draft& draft = entry->second;
    return {path == "-" ? draft.original.name : path, draft.text.value_or(draft.original.text),
            draft.original.encoding};
  }

  /// Makes the fixes that do not touch each other, and returns whether there were any.
  bool apply(Report& report, std::vector<FileNote>& fixed) {
    std::map<std::string, Round> rounds;
    for (const ReportEntry& entry : report.entries) {
      const Fix* const fix = entry.certain_fix();
      if (fix == nullptr) {
        continue;
      }
      const SplicePlan plan = plan_splices(entry.origin, entry.object.ref(), fix->edits);
      const auto note = [&](std::string_view text) {
        return FileNote{entry.location.file->name(),
                        fmt::format("{}: {}", describe(entry.location), text)};
      };
      if (plan.splices.empty()) {
        report.not_fixed.push_back(note(plan.refusal));
        continue;
      }
      if (const std::string file = identity(entry.origin.file->name()); !was_given(file)) {
        report.not_fixed.push_back(note("it is a symbolic link to a file outside the paths given"));
      } else if (rounds[file].take(plan)) {
        fixed.push_back(note(fmt::format("{}. {}", headline(entry.decision),
                                         printable(fix->advice, std::string::npos))));
      }
    }
    for (auto& [name, round] : rounds) {
      Draft& draft = files_.at(name);
      draft.text =
          apply_splices(draft.text.value_or(draft.original.text), std::move(round.splices));
      // Whatever a splice may get wrong, a file that does not parse is never written.
      ManifestFile({draft.original.name + " (as fixed)", *draft.text})
          .each_split_document([](const ManifestFile::Document& /*parsed*/,
                                  const ManifestFile::Items& /*items*/) {});
    }
    return !rounds.empty();
  }

  void save() const {
    for (const auto& [name, draft] : files_) {
      if (draft.text) {
        replace_text(draft.original, *draft.text);
      }
    }
  }

 private:
  struct Draft {
    TextFile original;
    std::optional<std::string> text;
  };

  /// One file may be reached by several paths.
  static std::string identity(const std::string& path) {
    std::error_code unresolved;
    const std::string real = std::filesystem::canonical(path, unresolved);
    return unresolved || path == "-" ? path : real;
  }

  [[nodiscard]] bool was_given(std::filesystem::path file) const {
    while (!given_.contains(file) && file.has_relative_path()) {
      file = file.parent_path();
    }
    return given_.contains(file);
  }

  std::set<std::string> given_;
  std::map<std::string, Draft> files_;
};

}  // namespace

Report fix_files(std::span<const std::string> paths,
                 const std::function<Report(const ReadFile&)>& check) {
  Drafts drafts(paths);
  std::vector<FileNote> fixed;
  for (int round = 0; round < most_rounds; ++round) {
    Report report = check([&](const std::string& path) { return drafts.read(path); });
    if (!drafts.apply(report, fixed)) {
      drafts.save();
      report.fixed = std::move(fixed);
      return report;
    }
  }
  throw InputError(fmt::format(
      "the fixes had not come to an end after {} rounds, so no file was changed", most_rounds));
}

}  // namespace portcullis
