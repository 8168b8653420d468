// The benchmark's floor: Portcullis's own TLS and HTTP, with a fixed answer and no policy.
#include <fmt/format.h>
#include <unistd.h>

#include <span>

#include "webhook/server.hpp"

namespace portcullis {
namespace {

class FixedAnswer final : public Service {
 public:
  std::optional<Response> screen(std::string_view /*method*/,
                                 std::string_view /*target*/) override {
    return std::nullopt;
  }
  Answer answer(Request /*request*/) override {
    return Response{
        .body = R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview",)"
                R"("response":{"uid":"00000000-0000-0000-0000-000000000000","allowed":true}})"};
  }
};

}  // namespace
}  // namespace portcullis

int main(int argc, char** argv) {
  using namespace portcullis;
  const std::span arguments(argv, static_cast<std::size_t>(argc));
  if (arguments.size() != 4) {
    fmt::print(stderr, "usage: floor HOST:PORT CERTIFICATE KEY\n");
    return 2;
  }
  Published<TlsContext> tls;
  tls.set(std::make_shared<const TlsContext>(read_text(arguments[2]), read_text(arguments[3]),
                                             std::nullopt));
  FixedAnswer service;
  const Server server({.address = arguments[1], .tls = &tls}, service);
  pause();
}
