#pragma once

#include <array>
#include <memory>
#include <string>

#include "portcullis/discovery.hpp"
#include "sources/kube/api_client.hpp"

namespace portcullis {

/// Reads aggregated discovery, downloading it again only when it has changed.
class DiscoveryReader {
 public:
  /// Gives the same pointer while nothing has changed. Throws NetworkError.
  std::shared_ptr<const Discovery> read(ApiClient& client);

 private:
  struct Listing {
    std::string path;
    std::string etag{};
    std::string body{};
  };

  std::array<Listing, 2> listings_{{{"/api"}, {"/apis"}}};
  std::shared_ptr<const Discovery> discovery_;
};

}  // namespace portcullis
