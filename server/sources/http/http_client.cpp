#include "sources/http/http_client.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>
#include <charconv>
#include <functional>
#include <optional>

#include "base/handle.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

constexpr std::size_t max_header_bytes = std::size_t{64} * 1024;
constexpr long connect_timeout_seconds = 10;

using List = Handle<curl_slist, curl_slist_free_all>;

void append(List& list, const std::string& line) {
  if (line.find_first_of("\r\n") != std::string::npos) {
    throw NetworkError("a header would contain a line break");
  }
  if (!line.empty()) {
    list.reset(curl_slist_append(list.release(), line.c_str()));
  }
}

/// curl's `detail` says what is wrong with a certificate; for other errors it may quote the peer.
[[noreturn]] void throw_failure(CURLcode code, std::string_view detail) {
  const char* const summary = curl_easy_strerror(code);
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      throw UntrustedCertificate(printable(detail.empty() ? summary : detail));
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_PROXY:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
      throw TransientError(summary);
    default:
      throw NetworkError(summary);
  }
}

CURLM* new_multi_handle() {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  return curl_multi_init();
}

}  // namespace

class HttpClient::Transfer {
 public:
  explicit Transfer(std::stop_token stop) : stop_(std::move(stop)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  int start(const HttpRequest& request) {
    curl_multi_remove_handle(multi_.get(), easy_.get());
    curl_easy_reset(easy_.get());
    headers.clear();
    // A watch follows a list, and would hold on to what its pages took.
    std::string().swap(received_);
    std::string().swap(handed_out_);
    header_bytes_ = 0;
    status_ = 0;
    result_.reset();
    error_.front() = '\0';
    deadline_ = request.deadline;
    patience_ = request.patience;
    configure(request);
    configure(request.tls);
    curl_multi_add_handle(multi_.get(), easy_.get());
    run_until([this] { return status_ != 0; });
    return static_cast<int>(status_);
  }

  std::string_view read() {
    run_until([this] { return !received_.empty(); });
    handed_out_.swap(received_);
    received_.clear();
    return handed_out_;
  }

  std::vector<std::pair<std::string, std::string>> headers;

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode code = curl_easy_setopt(easy_.get(), option, value); code != CURLE_OK) {
      throw NetworkError(curl_easy_strerror(code));
    }
  }

  void set_list(CURLoption option, List& list, const std::vector<std::string>& lines) {
    list.reset();
    for (const std::string& line : lines) {
      append(list, line);
    }
    set(option, list.get());
  }

  void set_pem(CURLoption option, std::string pem) {
    if (!pem.empty()) {
      curl_blob blob{.data = pem.data(), .len = pem.size(), .flags = CURL_BLOB_COPY};
      set(option, &blob);
    }
  }

  void configure(const HttpRequest& request) {
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "https,http");
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (!request.body.empty()) {
      set(CURLOPT_COPYPOSTFIELDS, request.body.c_str());
    }
    if (!request.proxy.empty()) {
      set(CURLOPT_PROXY, request.proxy == HttpRequest::no_proxy ? "" : request.proxy.c_str());
      if (request.proxy.starts_with("http://")) {
        set(CURLOPT_PROXYPORT, 80L);  // Unless the URL has one. curl would take 1080.
      }
      set_pem(CURLOPT_PROXY_CAINFO_BLOB, request.tls.ca);
    }
    if (request.only_by_proxy) {
      set(CURLOPT_NOPROXY, "");
    }
    set_list(CURLOPT_HTTPHEADER, request_headers_, request.headers);
    set_list(CURLOPT_RESOLVE, pinned_addresses_, {request.pinned_addresses});
    set_list(CURLOPT_CONNECT_TO, connect_to_, {request.connect_to});
    set(CURLOPT_USERAGENT, "portcullis/" PORTCULLIS_VERSION);
    // With HTTP/1.1 a transfer that is given up closes its connection, so a dead one is not reused.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_CONNECTTIMEOUT, connect_timeout_seconds);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &on_body);
    set(CURLOPT_WRITEDATA, this);
  }

  void configure(const ClientTls& tls) {
    set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    set_pem(CURLOPT_CAINFO_BLOB, tls.ca);
    set_pem(CURLOPT_SSLCERT_BLOB, tls.certificate);
    set_pem(CURLOPT_SSLKEY_BLOB, tls.key);
    if (!tls.ca.empty() && !tls.with_system_roots) {
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (tls.skip_verification) {
      set(CURLOPT_SSL_VERIFYPEER, 0L);
      set(CURLOPT_SSL_VERIFYHOST, 0L);
    }
  }

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    std::string_view line = trim({data, size});
    if (line.empty()) {
      long status = 0;
      curl_easy_getinfo(transfer.easy_.get(), CURLINFO_RESPONSE_CODE, &status);
      constexpr long first_final_status = 200;
      transfer.status_ = status >= first_final_status ? status : 0;
    } else {
      std::string name = lowercase(take_until(line, ':'));
      transfer.headers.emplace_back(std::move(name), trim(line));
    }
    transfer.header_bytes_ += size;
    return transfer.header_bytes_ <= max_header_bytes ? size : 0;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    static_cast<Transfer*>(self)->received_.append(data, size);
    return size;
  }

  template <typename Ready>
  void run_until(const Ready& ready) {
    const Deadline give_up = std::min(deadline_, Clock::now() + patience_);
    while (!ready() && !result_) {
      if (stop_.stop_requested() || Clock::now() >= give_up) {
        curl_multi_remove_handle(multi_.get(), easy_.get());
        throw TransientError(stop_.stop_requested() ? "stopping" : "timed out");
      }
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      if (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
        result_ = message->data.result;
      } else if (!ready()) {
        const auto wait =
            std::min<Clock::duration>(give_up - Clock::now(), std::chrono::seconds(10));
        const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(wait).count();
        curl_multi_poll(multi_.get(), nullptr, 0, std::max(0, static_cast<int>(milliseconds)),
                        nullptr);
      }
    }
    if (!ready() && result_ && *result_ != CURLE_OK) {
      throw_failure(*result_, error_.data());
    }
  }

  std::stop_token stop_;
  List request_headers_;
  List pinned_addresses_;
  List connect_to_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  Handle<CURLM, curl_multi_cleanup> multi_{new_multi_handle()};
  Handle<CURL, curl_easy_cleanup> easy_{curl_easy_init()};
  std::stop_callback<std::function<void()>> wake_{stop_,
                                                  [this] { curl_multi_wakeup(multi_.get()); }};
  Deadline deadline_;
  Clock::duration patience_{};
  std::size_t header_bytes_ = 0;
  long status_ = 0;
  std::optional<CURLcode> result_;
  std::string received_;
  std::string handed_out_;
};

HttpClient::HttpClient(std::stop_token stop)
    : transfer_(std::make_unique<Transfer>(std::move(stop))) {}

HttpClient::~HttpClient() = default;

int HttpClient::send(const HttpRequest& request) { return transfer_->start(request); }

std::vector<std::string_view> HttpClient::headers(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const auto& [key, value] : transfer_->headers) {
    if (key == name) {
      values.push_back(value);
    }
  }
  return values;
}

std::string HttpClient::header(std::string_view name) const {
  const auto values = headers(name);
  return std::string(values.empty() ? "" : values.back());
}

std::optional<std::chrono::seconds> HttpClient::retry_after() const {
  const std::string text = header("retry-after");
  std::uint16_t seconds = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), seconds).ec != std::errc()) {
    return std::nullopt;
  }
  return std::chrono::seconds(seconds);
}

std::string_view HttpClient::read() { return transfer_->read(); }

std::string HttpClient::read_all(std::size_t limit) {
  std::string body;
  for (std::string_view part = read(); !part.empty(); part = read()) {
    if (body.size() + part.size() > limit) {
      throw ResponseTooLarge(
          fmt::format("the response is larger than the limit of {} KiB", limit / 1024));
    }
    body += part;
  }
  return body;
}

}  // namespace portcullis
