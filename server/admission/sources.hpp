#pragma once

#include <functional>
#include <memory>
#include <string>

#include "admission/questions.hpp"
#include "base/time.hpp"
#include "portcullis/discovery.hpp"
#include "portcullis/images.hpp"
#include "portcullis/inventory.hpp"
#include "rbac/store.hpp"

// Where facts come from. The implementations do the I/O; nothing in this folder does.
namespace portcullis {

/// How far a cache of a live cluster can be trusted.
struct Freshness {
  /// It has been complete at least once.
  bool synced = true;
  /// A watch was lost, and has not caught up since.
  bool interrupted = false;
  /// That is because the API server refuses Portcullis's credentials.
  bool forbidden = false;
  /// It has everything that was stored by this time.
  Clock::time_point as_of = Clock::time_point::max();
  /// When it last stopped being interrupted.
  Clock::time_point regained = Clock::time_point::min();
};

/// The cluster at one moment. Cheap to copy.
struct Snapshot {
  RbacStore rbac;
  std::shared_ptr<const Discovery> discovery;
  /// Somebody supplied RBAC, so an identity that no binding names holds nothing.
  bool has_rbac = false;
  bool live = false;
  /// Null unless it includes files.
  std::shared_ptr<const Inventory> inventory{};
  Freshness freshness{};
  /// The objects that were too large to cache, as the most that each may grant. In their place
  /// `rbac` has the least. A review that meets one reads it.
  RbacStore uncached{};
};

class Confirmer {
 public:
  virtual ~Confirmer() = default;

  /// Calls `done` once, on another thread, when every question has been answered. Calls that fail
  /// are tried again for as long as the result is held; dropping it cancels them. `tenant` is on
  /// whose behalf they are asked.
  [[nodiscard]] virtual std::shared_ptr<void> ask(const Questions& questions,
                                                  std::string_view tenant,
                                                  std::function<void(Answers)> done) = 0;
};

/// The objects that an image look-up needs, read on demand and never cached.
class ObjectSource {
 public:
  enum class Outcome : std::uint8_t { Found, Missing, Forbidden, Failed };
  struct Fetched {
    Outcome outcome;
    /// The object as JSON, or why it failed.
    std::string text{};
  };

  virtual ~ObjectSource() = default;

  virtual Fetched secret(const std::string& ns, const std::string& name) = 0;
  /// A list of the cluster's ImageDigestMirrorSets.
  virtual Fetched mirror_sets() = 0;
};

class ImageSource {
 public:
  virtual ~ImageSource() = default;

  /// Null if the answer would have to be fetched.
  virtual std::shared_ptr<const ImageFacts> cached(const ImageQuery& query) = 0;
  /// Starts or joins the look-up. `done` is called at most once, on any thread, perhaps before this
  /// returns, and not after `deadline`.
  virtual void request(const ImageQuery& query, Deadline deadline,
                       std::function<void(std::shared_ptr<const ImageFacts>)> done) = 0;
};

}  // namespace portcullis
