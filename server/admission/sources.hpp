#pragma once

#include <compare>
#include <memory>
#include <set>
#include <string>

#include "base/time.hpp"
#include "portcullis/discovery.hpp"
#include "portcullis/images.hpp"
#include "portcullis/inventory.hpp"
#include "rbac/store.hpp"

// Where facts come from. The implementations do the I/O; nothing in this folder does.
namespace portcullis {

/// The cluster at one moment. Cheap to copy.
struct Snapshot {
  RbacStore rbac;
  std::shared_ptr<const Discovery> discovery;
  /// Somebody supplied RBAC, so an identity that no binding names holds nothing.
  bool has_rbac = false;
  bool live = false;
  /// Null unless it includes files.
  std::shared_ptr<const Inventory> inventory{};
};

/// One object, or without a name all objects of a kind in one scope.
struct RbacRead {
  Kind kind = Kind::Other;
  std::string ns{};
  std::string name{};

  friend auto operator<=>(const RbacRead&, const RbacRead&) = default;
};

/// What a denial rests on, for the API server to confirm.
struct Questions {
  std::set<RbacRead> reads;
  /// SubjectAccessReviews, ready to send.
  std::set<std::string> access_reviews;
  bool discovery = false;
  /// The requester, on whose behalf they are asked.
  std::string_view asker;

  [[nodiscard]] bool empty() const { return reads.empty() && access_reviews.empty() && !discovery; }
};

/// What one review has learnt from the API server.
struct Confirmed {
  Snapshot snapshot;
  std::set<std::string> allowed_access_reviews{};
};

class Confirmer {
 public:
  virtual ~Confirmer() = default;

  /// Brings `confirmed` up to date with answers no older than this call. False if they did not all
  /// come by the deadline.
  virtual bool confirm(const Questions& questions, Confirmed& confirmed, Deadline deadline) = 0;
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
  /// Never null; past the deadline it is a failure that says so.
  virtual std::shared_ptr<const ImageFacts> fetch(const ImageQuery& query, Deadline deadline) = 0;
};

}  // namespace portcullis
