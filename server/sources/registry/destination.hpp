#pragma once

#include <span>
#include <string>

#include "sources/http/url.hpp"

// An image's name is a tenant's text, and so is every redirect and token realm that it leads to.
namespace portcullis {

/// Whether a numeric address reaches this machine, its link or a cloud's metadata service.
bool is_local_address(const std::string& address);

/// How to reach a host so that it is not resolved a second time, perhaps to another address.
struct Destination {
  /// As in HttpRequest.
  std::string pinned_addresses{};
  bool only_by_proxy = false;
};

/// Throws NetworkError unless `url` may be contacted.
Destination check_destination(const Url& url, std::span<const std::string> allowed_hosts);

}  // namespace portcullis
