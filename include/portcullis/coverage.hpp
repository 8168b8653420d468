#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "portcullis/rule.hpp"

namespace portcullis {

class RuleIndex;

/// The index of a list of rules, built on first use by whichever thread gets there.
class LazyRuleIndex {
 public:
  LazyRuleIndex() = default;
  LazyRuleIndex(const LazyRuleIndex& /*other*/) noexcept {}
  LazyRuleIndex(LazyRuleIndex&& /*other*/) noexcept {}
  LazyRuleIndex& operator=(const LazyRuleIndex&) = delete;
  LazyRuleIndex& operator=(LazyRuleIndex&&) = delete;
  ~LazyRuleIndex();

  /// Every call must pass the same rules.
  [[nodiscard]] const RuleIndex& of(Rules rules) const;

 private:
  mutable std::atomic<const RuleIndex*> index_ = nullptr;
};

/// Permissions that someone holds, compared by Kubernetes' coverage rules. It refers to the rules
/// that it was given, which must outlive it.
class Permissions {
 public:
  Permissions() = default;
  explicit Permissions(Rules rules);

  void add(const RuleIndex& index);

  [[nodiscard]] bool covers(const Rule& wanted) const;
  [[nodiscard]] bool covers(Rules wanted) const;

  /// Appends to `missing` exactly the part of `wanted` that is not held.
  void subtract_from(const Rule& wanted, RuleList& missing) const;
  /// The part of `wanted` that is not held, compacted.
  [[nodiscard]] RuleList missing(Rules wanted) const;

 private:
  std::vector<const RuleIndex*> indexes_;
  std::shared_ptr<const RuleIndex> owned_;
};

/// Appends to `common` what both rules grant.
void intersect(const Rule& left, const Rule& right, RuleList& common);

/// The same permissions in as few rules as merging and dropping repeats can give.
RuleList compact(Rules rules);

struct WorkBudgetExceeded : std::runtime_error {
  WorkBudgetExceeded() : std::runtime_error("the work budget is spent") {}
};

/// Bounds the work that comparing rules may do on this thread while it lives. A step costs about
/// as much as comparing two words.
class WorkBudget {
 public:
  explicit WorkBudget(std::uint64_t steps) : outer_(std::exchange(steps_left, steps)) {}
  WorkBudget(const WorkBudget&) = delete;
  WorkBudget& operator=(const WorkBudget&) = delete;
  ~WorkBudget() { steps_left = outer_; }

  /// Throws WorkBudgetExceeded if fewer than `steps` are left.
  static void spend(std::uint64_t steps) {
    if (steps > steps_left) [[unlikely]] {
      throw WorkBudgetExceeded();
    }
    steps_left -= steps;
  }

 private:
  static constinit inline thread_local std::uint64_t steps_left =
      std::numeric_limits<std::uint64_t>::max();

  std::uint64_t outer_;
};

}  // namespace portcullis
