#pragma once

#include <string>

#include "sources/kube/reflector.hpp"

namespace portcullis::test {

/// Writes each call down, as in "start +a done ~b -a ".
struct RecordingSink final : Reflector::Sink {
  std::string calls;

  void list_started() override { calls += "start "; }
  void listed(Json object) override { note("+", object); }
  void list_finished() override { calls += "done "; }
  void changed(Json object) override { note("~", object); }
  void deleted(Json object) override { note("-", object); }

  void note(std::string_view sign, Json object) {
    calls.append(sign).append(object.at("metadata.name").text()).append(" ");
  }
};

}  // namespace portcullis::test
