#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "webhook/metrics.hpp"

namespace portcullis {

/// Loads a set of files again when their content changes. Comparing content needs no knowledge of
/// how they were replaced, be it in place, by a rename or by Kubernetes' swap of a symlink.
class Reloader {
 public:
  using Files = std::vector<TextFile>;
  /// Returns the further files that it read, so that a change to those reloads too.
  using Load = std::function<Files(const Files&)>;

  /// Loads them for the first time. Both functions throw to refuse, and here that stops start-up.
  Reloader(Reloadable what, std::function<Files()> read, Load load);

  /// A change is loaded once two calls in a row have seen it, so that a write can finish. One that
  /// fails is reported once and tried again, as what it lacks may be in another file.
  void poll(Metrics& metrics);

 private:
  struct Contents {
    Files files{};
    Files further{};
    std::string error{};

    friend bool operator==(const Contents&, const Contents&) = default;
  };

  [[nodiscard]] Contents look() const;
  void load(const Contents& contents);

  Reloadable what_;
  std::function<Files()> read_;
  Load load_;
  Contents loaded_;
  Contents last_seen_;
  std::optional<Contents> refused_;
};

}  // namespace portcullis
