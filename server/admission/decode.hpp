#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "base/arena.hpp"
#include "base/error.hpp"
#include "base/json_document.hpp"
#include "portcullis/review.hpp"
#include "rbac/store.hpp"

// The one decoder for Kubernetes objects, whether they come in a review, a watch event or a file.
namespace portcullis {

/// A field is missing or has the wrong type.
class FieldError : public InputError {
 public:
  FieldError(const std::string& field, const std::string& problem)
      : InputError(field.empty() ? problem : field + " " + problem), field_size_(field.size()) {}

  [[nodiscard]] std::string_view field() const { return {what(), field_size_}; }
  /// The same error, as seen from the value that holds this one under `parent`.
  [[nodiscard]] FieldError within(const std::string& parent) const;

 private:
  std::size_t field_size_;
};

/// Well-formed, but the API server's own validation refuses it. Only `/preflight` runs early
/// enough to be sent such an object.
struct InvalidObject : InputError {
  using InputError::InputError;
};

/// The kind that an object's `apiVersion` and `kind` name.
Kind kind_of(Json object);

/// `fallback` gives the kind, and the namespace and name to use if the object has none.
ObjectRef identify(Json object, const ObjectRef& fallback);

/// A role or binding that owns its text, in one block of exactly the size that it needs.
StoredObject decode_stored(Json object, const ObjectRef& fallback);

/// What a response repeats of its request.
struct ReviewId {
  /// One that `is_review_version` accepts.
  std::string_view api_version;
  std::string_view uid;

  static ReviewId of(Json review) {
    return {review["apiVersion"].text(), review["request"]["uid"].text()};
  }
};

inline bool is_review_version(std::string_view version) {
  return version == "admission.k8s.io/v1" || version == "admission.k8s.io/v1beta1";
}

/// An AdmissionReview as typed views into `document`, which must outlive it.
class DecodedReview {
 public:
  static constexpr std::size_t max_decoded_bytes = std::size_t{64} * 1024 * 1024;

  /// Throws InputError.
  explicit DecodedReview(Json document);
  /// Parses `body` into `document`. Both must outlive this.
  DecodedReview(const std::string& body, JsonDocument& document);
  DecodedReview(const DecodedReview&) = delete;
  DecodedReview& operator=(const DecodedReview&) = delete;
  ~DecodedReview() = default;

  [[nodiscard]] const Review& review() const { return review_; }
  [[nodiscard]] ReviewId id() const { return {api_version_, review_.uid}; }

 private:
  struct Version {
    std::optional<Role> role;
    std::optional<Binding> binding;
    std::optional<DeferredJson> json;
  };

  DecodedReview(const std::string& body, const std::optional<std::string>& abridged,
                JsonDocument& document);

  void decode_request(Json request);
  Object decode_version(Json object, std::string_view field, Version& version);

  alignas(void*) std::array<std::byte, std::size_t{8} * 1024> first_block_;
  Arena arena_{first_block_, max_decoded_bytes};
  std::string_view api_version_;
  User user_;
  /// Parsed only if the body was abridged, and something then looks at an object's JSON.
  std::optional<JsonDocument> whole_;
  Version object_;
  Version old_;
  Review review_;
};

}  // namespace portcullis
