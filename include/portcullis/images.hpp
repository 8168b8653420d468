#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace portcullis {

/// Which control plane operator (CPO) image to look at, and with whose credentials.
struct ImageQuery {
  std::string image{};
  /// `image` is an OpenShift release, whose payload names the CPO image.
  bool is_release = false;
  std::string ns{};
  std::string pull_secret{};

  friend auto operator<=>(const ImageQuery&, const ImageQuery&) = default;
};

struct ImageFacts {
  /// The CPO image, if the look-up got that far.
  std::string image{};
  std::set<std::string, std::less<>> labels{};
  /// Which step failed and why. If it is not empty, `labels` says nothing.
  std::string failure{};
  /// The look-up failed without the pull secret, which does not exist yet.
  bool awaits_pull_secret = false;
  /// The failure may pass by itself: a timeout, a lost connection, a 429 or 5xx, a full queue.
  bool transient = false;
  /// What would cure the parts of the failure that will not pass, a sentence for each.
  std::vector<std::string> remedies{};
};

class Images {
 public:
  virtual ~Images() = default;

  /// Never null. The engine sees to the fetching, and keeps it off the serving threads.
  [[nodiscard]] virtual std::shared_ptr<const ImageFacts> find(const ImageQuery& query) const = 0;
};

}  // namespace portcullis
