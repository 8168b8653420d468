#include "webhook/service.hpp"

#include "base/json_writer.hpp"

namespace portcullis {

Response error_response(int status, std::string_view message) {
  return {status, serialize(JsonValue{{"apiVersion", "v1"},
                                      {"kind", "Status"},
                                      {"status", "Failure"},
                                      {"code", status},
                                      {"message", message}}) +
                      "\n"};
}

}  // namespace portcullis
