#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/files.hpp"
#include "http/metrics.hpp"

namespace portcullis::cli {

/// Loads a set of files again when their content changes. Comparing content needs no knowledge of
/// how they were replaced, be it in place, by a rename or by Kubernetes' swap of a symlink.
class Reloader {
 public:
  using Files = std::vector<TextFile>;

  /// Loads them for the first time. Both functions throw to refuse, and here that stops start-up.
  Reloader(Reloadable what, std::function<Files()> read, std::function<void(const Files&)> load);

  /// A change is loaded once two calls in a row have seen it, so that a write can finish.
  void poll(Metrics& metrics);

 private:
  struct Sight {
    Files files{};
    std::string error{};

    friend bool operator==(const Sight&, const Sight&) = default;
  };

  [[nodiscard]] Sight look() const;
  void load(const Sight& sight);

  Reloadable what_;
  std::function<Files()> read_;
  std::function<void(const Files&)> load_;
  Files loaded_;
  Sight last_seen_;
  Sight last_tried_;
};

}  // namespace portcullis::cli
