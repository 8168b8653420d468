#include "sources/http/proxy.hpp"

#include <catch2/catch.hpp>

namespace portcullis {
namespace {

TEST_CASE("NO_PROXY is read as Go reads it") {
  const auto [url, no_proxy, bypasses] = GENERATE(table<const char*, const char*, bool>({
      {"https://localhost:6443", "", true},
      {"https://127.0.0.9", "", true},
      {"https://[::1]", "", true},
      {"https://api.example.com", "", false},
      {"https://api.example.com", " , ", false},
      {"https://api.example.com", "other, *", true},
      {"https://api.example.com", "EXAMPLE.com", true},
      {"https://example.com", "example.com", true},
      {"https://myexample.com", "example.com", false},
      {"https://api.example.com", "*.example.com", true},
      {"https://example.com", ".example.com", false},
      {"https://api.example.com", "api.example.com:443", true},
      {"https://api.example.com:6443", "api.example.com:443", false},
      {"https://192.0.2.7:6443", "192.0.2.7:6443", true},
      {"https://192.0.2.7", "192.0.2.1/24", true},
      {"https://192.0.2.7", "2.7,198.51.100.0/24,2001:db8::/32,192.0.2.0/99", false},
      {"https://[2001:db8::1]", "2001:db8::/32", true},
      {"https://[2001:db8::443]", "2001:db8:0::443", true},
      {"https://[2001:db8::1]:6443", "[2001:db8::1]:6443", true},
  }));
  CAPTURE(url, no_proxy);
  CHECK(bypasses_proxy(Url::parse(url).value_or(Url()), no_proxy) == bypasses);
}

}  // namespace
}  // namespace portcullis
