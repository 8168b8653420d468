#include <fmt/format.h>

#include "admission/decode.hpp"
#include "admission/last_applied.hpp"
#include "admission/object_decoder.hpp"
#include "base/json_element.hpp"

namespace portcullis {
namespace {

using Element = ObjectDecoder::Element;

Operation to_operation(std::string_view name) {
  for (const Operation operation :
       {Operation::Create, Operation::Update, Operation::Delete, Operation::Connect}) {
    if (to_string(operation) == name) {
      return operation;
    }
  }
  throw FieldError("operation", "must be CREATE, UPDATE, DELETE or CONNECT");
}

Kind requested_kind(Json kind, Json object) {
  if (kind["kind"].text().empty()) {
    throw FieldError("kind", "must be an object with the group and kind under review");
  }
  if (kind["group"].type() != Json::Type::String) {
    return kind_of(object);
  }
  return kind_of(kind["group"].text(), kind["kind"].text());
}

}  // namespace

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arena fills first_block_ as needed
DecodedReview::DecodedReview(Json document) : api_version_(document["apiVersion"].text()) {
  if (document["kind"].text() != "AdmissionReview" || !is_review_version(api_version_)) {
    throw InputError(
        "the body is not an AdmissionReview of apiVersion admission.k8s.io/v1 or v1beta1; "
        "`portcullis review FILE` wraps a manifest in one");
  }
  const Json request = document["request"];
  if (!request) {
    throw InputError("the AdmissionReview has no request");
  }
  try {
    decode_request(request);
  } catch (const FieldError& error) {
    throw error.within("request");
  }
}

DecodedReview::DecodedReview(const std::string& body, JsonDocument& document)
    : DecodedReview(body, without_last_applied(body), document) {}

DecodedReview::DecodedReview(const std::string& body, const std::optional<std::string>& abridged,
                             JsonDocument& document)
    : DecodedReview(document.parse(abridged ? *abridged : body)) {
  const auto restore = [&](Object& object, Version& version, std::string_view path) {
    const auto parse = [this, &body, path] {
      return (whole_ ? *whole_ : whole_.emplace(body)).root().at(path);
    };
    if (abridged && object) {
      object.json = version.json.emplace(parse).view();
    }
  };
  restore(review_.object, object_, "request.object");
  restore(review_.old, old_, "request.oldObject");
}

void DecodedReview::decode_request(Json request) {
  ObjectDecoder decoder(arena_);
  std::string_view operation;
  std::string_view subresource;
  Json kind;
  Json object;
  Json old;
  ObjectDecoder::each_member(to_element(request), [&](std::string_view key, Element value) {
    if (key == "uid") {
      review_.uid = ObjectDecoder::text(value);
    } else if (key == "kind") {
      kind = to_json(value);
    } else if (key == "name") {
      review_.target.name = ObjectDecoder::text(value);
    } else if (key == "namespace") {
      review_.target.ns = ObjectDecoder::text(value);
    } else if (key == "operation") {
      operation = ObjectDecoder::text(value);
    } else if (key == "subResource") {
      subresource = ObjectDecoder::text(value);
    } else if (key == "userInfo") {
      user_ = decoder.user(value);
    } else if (key == "object") {
      object = to_json(value);
    } else if (key == "oldObject") {
      old = to_json(value);
    } else if (key == "dryRun" && !value.is_null() &&
               value.get(review_.dry_run) != simdjson::SUCCESS) {
      throw FieldError("", "must be true or false");
    }
  });
  if (review_.uid.empty() || review_.uid.size() > longest_name) {
    throw FieldError("uid", review_.uid.empty() ? "is missing" : "is too long");
  }
  review_.operation = to_operation(operation);
  review_.user = &user_;
  review_.authorized = true;
  review_.target.kind = requested_kind(kind, object ? object : old);
  if (!subresource.empty() || review_.operation == Operation::Connect) {
    review_.target.kind = Kind::Other;
  }
  if (review_.target.kind == Kind::Other) {
    return;
  }
  if (user_.name.empty() && (is_role(review_.target.kind) || is_binding(review_.target.kind))) {
    throw FieldError("userInfo.username", "is missing");
  }
  if (review_.operation != Operation::Delete) {
    review_.object = decode_version(object, "object", object_);
  }
  if (review_.operation != Operation::Create) {
    review_.old = decode_version(old, "oldObject", old_);
  }
}

Object DecodedReview::decode_version(Json object, std::string_view field, Version& version) {
  try {
    if (!object) {
      throw FieldError("", "is missing");
    }
    ObjectRef& target = review_.target;
    target = identify(object, target);
    ObjectDecoder decoder(arena_);
    Object decoded{.json = object};
    if (is_role(target.kind)) {
      decoded.role = &version.role.emplace(decoder.role(to_element(object), target));
    } else if (is_binding(target.kind)) {
      decoded.binding = &version.binding.emplace(decoder.binding(to_element(object), target));
      if (decoded.binding->problem != nullptr) {
        throw InvalidObject(decoded.binding->problem);
      }
    }
    return decoded;
  } catch (const FieldError& error) {
    throw error.within(std::string(field));
  }
}

}  // namespace portcullis
