#pragma once

#include <functional>
#include <string>

#include "webhook/service.hpp"

namespace portcullis {

/// The plain port: `/metrics`, `/healthz`, `/readyz` and `/policies`.
class StatusPages final : public Service {
 public:
  struct Sources {
    std::function<std::string()> metrics;
    std::function<std::string()> policies;
    /// Why the server is not ready; empty if it is.
    std::function<std::string_view()> unready_reason;
  };

  explicit StatusPages(Sources sources) : sources_(std::move(sources)) {}

  /// No page reads a body, so this answers everything.
  std::optional<Response> screen(std::string_view method, std::string_view target) override;
  Answer answer(Request request) override { return page(request.method, request.target); }

 private:
  [[nodiscard]] Response page(std::string_view method, std::string_view target) const;

  Sources sources_;
};

}  // namespace portcullis
