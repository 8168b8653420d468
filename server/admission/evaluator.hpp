#pragma once

#include <functional>

#include "admission/evaluation.hpp"

namespace portcullis {

/// Judges reviews against facts that were read moments ago, waiting on the caller's thread for any
/// image or access review. It serves the commands and the audits; the webhook has Admission.
struct Evaluator {
  const Engine& engine;
  const Snapshot& snapshot;
  ImageSource& images;
  /// If set, it is asked whether another authorizer lets the requester escalate.
  Confirmer* confirmer = nullptr;
  /// For a bundle laid over the cluster: the RBAC beneath it. Without it, every grant is new.
  const Rbac* beneath_bundle = nullptr;

  [[nodiscard]] Verdict by(Deadline deadline, const Review& review) const;

  /// Which preconditions hold.
  [[nodiscard]] EnumSet<Need> met_needs(bool has_requester) const;
  /// Calls `use` with what is known of the cluster, outside any review.
  void with_facts(const std::function<void(const Facts&)>& use) const;
  /// Lines naming links, contracts and the like that match nothing.
  [[nodiscard]] std::vector<std::string> unused_settings() const;
};

}  // namespace portcullis
