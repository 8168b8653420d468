#include "webhook/reloader.hpp"

#include "base/error.hpp"
#include "base/log.hpp"

namespace portcullis {

Reloader::Reloader(Reloadable what, std::function<Files()> read, Load load)
    : what_(what), read_(std::move(read)), load_(std::move(load)), loaded_{.files = read_()} {
  loaded_.further = load_(loaded_.files);
}

Reloader::Sight Reloader::look() const {
  Sight sight;
  try {
    sight.files = read_();
    for (const TextFile& file : loaded_.further) {
      sight.further.push_back(read_text(file.name));
    }
  } catch (const InputError& error) {
    // Loading reports a further file that is gone, unless nothing names it any more.
    sight.error = sight.files.empty() ? error.what() : "";
  }
  return sight;
}

void Reloader::load(const Sight& sight) {
  if (!sight.error.empty()) {
    throw InputError(sight.error);
  }
  for (const TextFile& file : sight.files) {
    // An empty configuration is valid, but one that has just become so is a write that stalled.
    if (file.text.empty() && std::ranges::find(loaded_.files, file) == loaded_.files.end()) {
      throw InputError(printable(file.name) + ": the file is empty");
    }
  }
  loaded_.further = load_(sight.files);
  loaded_.files = sight.files;
}

void Reloader::poll(Metrics& metrics) {
  const Sight sight = look();
  if (std::exchange(last_seen_, sight) != sight || (sight == loaded_ && !refused_)) {
    return;
  }
  try {
    load(sight);
    refused_.reset();
    metrics.count_reload(what_, true);
    log::write(log::Level::Info, "reloaded", {{"file", to_string(what_)}});
  } catch (const std::exception& error) {
    if (std::exchange(refused_, sight) != sight) {
      metrics.count_reload(what_, false);
      log::write(log::Level::Error, "reload failed",
                 {{"file", to_string(what_)}, {"error", error.what()}});
    }
  }
}

}  // namespace portcullis
