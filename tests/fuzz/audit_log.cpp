#include "fuzz/target.hpp"
#include "portcullis/text.hpp"
#include "sources/logs/audit_decoder.hpp"

void portcullis::test::fuzz(const std::string& input) {
  AuditDecoder decoder([](const AuditEvent& event) {
    require(to_yaml(event.permission()).find('\x1b') == std::string::npos);
  });
  for (std::string_view rest = input; !rest.empty();) {
    decoder.add({take_until(rest, '\n')});
  }
  decoder.finish();
}
