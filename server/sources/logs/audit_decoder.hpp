#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "sources/logs/audit_event.hpp"
#include "sources/logs/line_reader.hpp"

namespace portcullis {

/// Turns the lines of one audit log into events, in bounded memory. It reads the API server's own
/// format and the exports of EKS, AKS and GKE, and gives each request once, whatever its stages.
class AuditDecoder {
 public:
  /// The event is valid only during the call.
  using Sink = std::function<void(const AuditEvent&)>;

  explicit AuditDecoder(Sink sink);
  AuditDecoder(const AuditDecoder&) = delete;
  AuditDecoder& operator=(const AuditDecoder&) = delete;
  ~AuditDecoder();

  /// Returns whether the line held or completed an audit event, of any stage.
  bool add(Line line);
  /// Call after the last line, which may have left a record unfinished.
  void finish();

  /// How many events went to the sink.
  [[nodiscard]] std::size_t events() const;
  /// How many lines or records were torn, too long, or something other than an audit event.
  [[nodiscard]] std::size_t skipped() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace portcullis
