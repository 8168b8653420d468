#pragma once

#include <string>
#include <string_view>

#include "sources/http/url.hpp"

// Go's rules for proxies, which kubectl follows and which differ from curl's.
namespace portcullis {

/// Whether `url` is on loopback, or matches an entry of `no_proxy`, a list as in NO_PROXY.
bool bypasses_proxy(const Url& url, std::string_view no_proxy);

/// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY give for `url`, or nothing.
std::string proxy_from_environment(const Url& url);

/// Spells a proxy's address so that curl takes it to mean what Go does.
std::string for_curl(const std::string& proxy);

}  // namespace portcullis
