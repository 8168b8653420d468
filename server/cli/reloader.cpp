#include "cli/reloader.hpp"

#include "base/error.hpp"
#include "base/log.hpp"

namespace portcullis::cli {

Reloader::Reloader(Reloadable what, std::function<Files()> read,
                   std::function<void(const Files&)> load)
    : what_(what),
      read_(std::move(read)),
      load_(std::move(load)),
      loaded_(read_()),
      last_seen_{loaded_},
      last_tried_{loaded_} {
  load_(loaded_);
}

Reloader::Sight Reloader::look() const {
  try {
    return {read_()};
  } catch (const InputError& error) {
    return {.error = error.what()};
  }
}

void Reloader::load(const Sight& sight) {
  if (!sight.error.empty()) {
    throw InputError(sight.error);
  }
  for (const TextFile& file : sight.files) {
    // An empty configuration is valid, but one that has just become so is a write that stalled.
    if (file.text.empty() && std::ranges::find(loaded_, file) == loaded_.end()) {
      throw InputError(printable(file.name) + ": the file is empty");
    }
  }
  load_(sight.files);
  loaded_ = sight.files;
}

void Reloader::poll(Metrics& metrics) {
  const Sight sight = look();
  if (std::exchange(last_seen_, sight) != sight || std::exchange(last_tried_, sight) == sight) {
    return;
  }
  try {
    load(sight);
    metrics.count_reload(what_, true);
    log::write(log::Level::Info, "reloaded", {{"file", to_string(what_)}});
  } catch (const std::exception& error) {
    metrics.count_reload(what_, false);
    log::write(log::Level::Error, "reload failed",
               {{"file", to_string(what_)}, {"error", error.what()}});
  }
}

}  // namespace portcullis::cli
