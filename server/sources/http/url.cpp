#include "sources/http/url.hpp"

#include <curl/curl.h>

#include "base/handle.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

std::string part(CURLU* url, CURLUPart which, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url, which, &text, flags);
  const Handle<char, curl_free> owned(text);
  return text == nullptr ? "" : text;
}

}  // namespace

std::optional<Url> Url::parse(const std::string& text, const Url* base) {
  const Handle<CURLU, curl_url_cleanup> url(curl_url());
  if (base != nullptr) {
    curl_url_set(url.get(), CURLUPART_URL, base->text.c_str(), 0);
  }
  if (curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK ||
      !part(url.get(), CURLUPART_USER).empty()) {
    return std::nullopt;
  }
  return Url{.text = part(url.get(), CURLUPART_URL),
             .scheme = part(url.get(), CURLUPART_SCHEME),
             .host = lowercase(part(url.get(), CURLUPART_HOST)),
             .port = part(url.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT)};
}

std::string url_encode(std::string_view text) {
  if (text.empty()) {
    return "";
  }
  const Handle<char, curl_free> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
  if (!encoded) {
    throw std::bad_alloc();
  }
  return encoded.get();
}

std::string path_segment(std::string_view name) {
  // The API server decodes an escaped slash before it routes.
  const bool leaves_segment =
      name == "." || name == ".." || name.find('/') != std::string_view::npos;
  return url_encode(leaves_segment ? "%" : name);
}

}  // namespace portcullis
