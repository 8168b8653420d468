#include "sources/files/renderer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

namespace fs = std::filesystem;

/// The text between the last `label` before `offset` and the end of its line.
std::string_view labelled(std::string_view text, std::string_view label, std::size_t offset) {
  const std::size_t at = text.rfind(label, offset);
  text = at == std::string_view::npos ? "" : text.substr(at + label.size());
  return trim(take_until(text, '\n'));
}

/// `path`, spelt from `folder` as the user spelt that.
fs::path spelt_from(const fs::path& folder, const fs::path& path) {
  const fs::path spelt = (folder / fs::relative(path, folder)).lexically_normal();
  return folder.begin()->native() == "." ? "." / spelt : spelt;
}

}  // namespace

Renderer::Renderer(std::string default_ns, ManifestVisitor visit, RejectionVisitor reject)
    : default_ns_(std::move(default_ns)), visit_(std::move(visit)), reject_(std::move(reject)) {
  std::string pattern = fs::temp_directory_path() / "portcullis-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), "making a temporary folder");
  }
  scratch_ = fs::canonical(pattern);
}

Renderer::~Renderer() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

std::string Renderer::run(std::vector<std::string> command) const {
  const fs::path output = scratch_ / "output";
  const fs::path errors = scratch_ / "errors";
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& each) { return each.data(); });
  constexpr int anew = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), anew, S_IRWXU);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), anew, S_IRWXU);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw InputError(fmt::format("--render needs {} on PATH: {}", command[0],
                                 std::generic_category().message(error)));
  }
  if (int status = 0; waitpid(child, &status, 0) != child || status != 0) {
    constexpr std::size_t longest = 600;
    const std::string said = read_text(errors).text;
    // Warnings come first, and advice on --debug last.
    const std::size_t start = lowercase("\n" + said).find("\nerror");
    std::string cause = said.substr(start == std::string::npos ? 0 : start);
    cause = trim(cause.substr(0, cause.find("\n\n")));
    std::ranges::replace(cause, '\n', ' ');
    throw RenderFailure(
        fmt::format("`{} {}` failed: {}", command[0], command[1], printable(cause, longest)));
  }
  return read_text(output).text;
}

void Renderer::read_output(const fs::path& folder, std::string output, const Trace& trace) {
  const auto traced = [&](Manifest manifest) {
    manifest.origin.rendered = true;
    trace(manifest);
    return manifest;
  };
  try {
    read_manifests(
        std::make_shared<ManifestFile>(
            TextFile{folder.string() + " (rendered)", std::move(output)}),
        default_ns_, [&](const Manifest& manifest) { visit_(traced(manifest)); },
        [&](const Rejection& each) {
          reject_({traced(each.manifest), each.field, each.problem, each.unrendered});
        });
  } catch (const InputError& error) {
    throw RenderFailure(error.what());
  }
}

std::shared_ptr<ManifestFile> Renderer::source_file(const fs::path& path) {
  auto& file = files_[path];
  if (!file) {
    file = std::make_shared<ManifestFile>(read_text(path));
  }
  return file;
}

const std::vector<Renderer::SourceObject>& Renderer::source_objects(const fs::path& path) {
  const auto [entry, is_new] = objects_.try_emplace(path);
  std::vector<SourceObject>& objects = entry->second;
  if (is_new) {
    read_manifests(
        source_file(path), default_ns_,
        [&](const Manifest& each) {
          objects.push_back(
              {each.kind, std::string(each.json.at("metadata.name").text()), each.origin});
        },
        [](const Rejection& /*reported_once_rendered*/) {});
  }
  return objects;
}

void Renderer::render_chart(const fs::path& folder) {
  std::string output = run({"helm", "template", fs::absolute(folder), "--include-crds",
                            "--skip-tests", "--namespace=" + default_ns_});
  read_output(folder, std::move(output), [&](Manifest& manifest) {
    Origin& origin = manifest.origin;
    std::string_view source = labelled(
        origin.file->text(), "# Source: ", origin.file->locate(origin.document, origin.path).begin);
    take_until(source, '/');  // The chart's name.
    // A subchart may be an archive.
    origin.template_file =
        source_file(folder / (fs::is_regular_file(folder / source) ? source : "Chart.yaml"));
  });
}

void Renderer::render_overlay(const fs::path& folder) {
  // Only a kustomization can ask for each object's origin, so one is put around the overlay.
  std::ofstream(scratch_ / "kustomization.yaml")
      << fmt::format("resources: [{}]\nbuildMetadata: [originAnnotations]\n",
                     quote(fs::relative(folder, scratch_).string()));
  read_output(folder, run({"kubectl", "kustomize", scratch_}), [&](Manifest& manifest) {
    const std::string_view note =
        manifest.json.at("metadata.annotations")["config.kubernetes.io/origin"].text();
    const fs::path source = scratch_ / labelled(note, "path: ", 0);
    if (manifest.kind == Kind::Other || !fs::is_regular_file(source)) {
      return;
    }
    // The overlay may have added a prefix and a suffix to the name.
    const std::string_view name = manifest.json.at("metadata.name").text();
    const auto likeness = [&](const SourceObject& each) {
      const bool named = name.find(each.name) != std::string_view::npos;
      return std::pair(each.kind == manifest.kind, named ? each.name.size() : 0);
    };
    const auto& objects = source_objects(spelt_from(folder, source));
    if (!objects.empty()) {
      manifest.origin = std::ranges::max_element(objects, {}, likeness)->origin;
      manifest.origin.rendered = true;
    }
  });
}

}  // namespace portcullis
