#include "webhook/reloader.hpp"

#include "base/error.hpp"
#include "base/log.hpp"

namespace portcullis {

Reloader::Reloader(Reloadable what, std::function<Files()> read, Load load)
    : what_(what), read_(std::move(read)), load_(std::move(load)), loaded_{.files = read_()} {
  loaded_.further = load_(loaded_.files);
}

Reloader::Contents Reloader::look() const {
  Contents contents;
  try {
    contents.files = read_();
    for (const TextFile& file : loaded_.further) {
      contents.further.push_back(read_text(file.name));
    }
  } catch (const InputError& error) {
    // Loading reports a further file that is gone, unless nothing names it any more.
    contents.error = contents.files.empty() ? error.what() : "";
  }
  return contents;
}

void Reloader::load(const Contents& contents) {
  if (!contents.error.empty()) {
    throw InputError(contents.error);
  }
  for (const TextFile& file : contents.files) {
    // An empty configuration is valid, but one that has just become so is a write that stalled.
    if (file.text.empty() && std::ranges::find(loaded_.files, file) == loaded_.files.end()) {
      throw InputError(printable(file.name) + ": the file is empty");
    }
  }
  loaded_.further = load_(contents.files);
  loaded_.files = contents.files;
}

void Reloader::poll(Metrics& metrics) {
  const Contents contents = look();
  if (std::exchange(last_seen_, contents) != contents || (contents == loaded_ && !refused_)) {
    return;
  }
  try {
    load(contents);
    refused_.reset();
    metrics.count_reload(what_, true);
    log::write(log::Level::Info, "reloaded", {{"file", to_string(what_)}});
  } catch (const std::exception& error) {
    if (std::exchange(refused_, contents) != contents) {
      metrics.count_reload(what_, false);
      log::write(log::Level::Error, "reload failed",
                 {{"file", to_string(what_)}, {"error", error.what()}});
    }
  }
}

}  // namespace portcullis
