#include <limits>
#include <utility>

#include "portcullis/coverage.hpp"

namespace portcullis {
namespace {

thread_local std::uint64_t steps_left = std::numeric_limits<std::uint64_t>::max();

}  // namespace

WorkBudget::WorkBudget(std::uint64_t steps) : outer_(std::exchange(steps_left, steps)) {}

WorkBudget::~WorkBudget() { steps_left = outer_; }

void WorkBudget::spend(std::uint64_t steps) {
  if (steps > steps_left) {
    throw WorkBudgetExceeded();
  }
  steps_left -= steps;
}

}  // namespace portcullis
