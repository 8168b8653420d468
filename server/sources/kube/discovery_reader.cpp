#include "sources/kube/discovery_reader.hpp"

#include <fmt/format.h>

#include "base/http_status.hpp"
#include "base/json_document.hpp"

namespace portcullis {

std::shared_ptr<const Discovery> DiscoveryReader::read(ApiClient& client) {
  for (Listing& listing : listings_) {
    ApiReply reply = client.call(
        {.path = listing.path,
         .accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList",
         .etag = listing.etag,
         .timeout = std::chrono::seconds(10)});
    if (reply.status == http_status::ok) {
      listing.etag = client.http().header("etag");
      listing.body = std::move(reply.body);
      discovery_.reset();
    } else if (reply.status != http_status::not_modified) {
      throw NetworkError(fmt::format("reading {}: {}", listing.path, reply.problem()));
    }
  }
  if (!discovery_) {
    auto discovery = std::make_shared<Discovery>();
    for (const Listing& listing : listings_) {
      const JsonDocument document(listing.body);
      if (document.root()["kind"].text() != "APIGroupDiscoveryList") {
        throw NetworkError("the API server has no aggregated discovery; it takes Kubernetes 1.30");
      }
      discovery->add_listing(document.root());
    }
    discovery_ = std::move(discovery);
  }
  return discovery_;
}

}  // namespace portcullis
