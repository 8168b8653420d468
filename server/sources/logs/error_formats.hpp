#pragma once

#include <optional>

#include "sources/logs/api_errors.hpp"

// The wordings of errors. Each reader is given a cursor just past the phrase that its comment
// quotes, and leaves it at the end of what it understood.
namespace portcullis {

/// `ser "`, the end of "User" in a refusal and of "user" in an escalation.
std::optional<ApiError> read_api_server_error(LogCursor& cursor);
/// `attempt to grant extra privileges:`, before Kubernetes 1.12.
std::optional<ApiError> read_old_escalation(LogCursor& cursor);
/// `Forbidden (user=`, from the kubelet or kube-rbac-proxy.
std::optional<ApiError> read_kubelet_refusal(LogCursor& cursor);
/// `cannot set blockOwnerDeletion`.
std::optional<ApiError> read_owner_refusal(LogCursor& cursor);
/// `" is invalid:`, of a role or binding.
std::optional<ApiError> read_invalid_object(LogCursor& cursor);
/// `unknown (`, or an older wording: client-go's words for a 403 whose body it did not read.
std::optional<ApiError> read_unexplained_refusal(LogCursor& cursor);
/// `error looking up service account`.
std::optional<ApiError> read_missing_account(LogCursor& cursor);
/// `[rbac-escalation]`: `/preflight` answers in the API server's place, so logs hold its wording.
std::optional<ApiError> read_own_denial(LogCursor& cursor);

/// A whole line that gives only a URL and its status, 403.
std::optional<ApiError> read_refused_url(LogCursor line);

}  // namespace portcullis
