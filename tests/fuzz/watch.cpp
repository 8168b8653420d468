#include "fuzz/target.hpp"
#include "sources/kube/recording_sink.hpp"

namespace portcullis::test {
namespace {

std::string calls_when_split(std::string_view stream, std::size_t piece) {
  RecordingSink sink;
  Reflector reflector(sink, 1);
  reflector.next();
  reflector.on_data(R"({"metadata":{"resourceVersion":"1"}})");
  reflector.on_end({});
  reflector.next();
  while (!stream.empty() && reflector.on_data(stream.substr(0, piece))) {
    stream.remove_prefix(std::min(piece, stream.size()));
  }
  reflector.on_end({});
  return sink.calls;
}

}  // namespace

void fuzz(const std::string& input) {
  require(calls_when_split(input, 3) == calls_when_split(input, input.size()));
}

}  // namespace portcullis::test
