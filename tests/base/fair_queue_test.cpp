#include "base/fair_queue.hpp"

#include <catch2/catch.hpp>

namespace portcullis {
namespace {

TEST_CASE("askers take turns, however much each has queued") {
  FairQueue<char> queue;
  for (const char item : {'a', 'b', 'c'}) {
    queue.push("greedy", item);
  }
  queue.push("modest", '1');
  std::string order;
  while (!queue.empty()) {
    order += queue.pop();
  }
  CHECK(order == "a1bc");
}

}  // namespace
}  // namespace portcullis
