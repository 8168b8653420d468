#pragma once

#include <stop_token>

#include "webhook/webhook.hpp"

namespace portcullis {

/// Audits the cluster at each interval until stopped, and exports what stands. It finds what no
/// write sets off, such as a contract that a new CRD has left short.
void audit_periodically(const std::stop_token& stop, const Webhook::Parts& parts,
                        Clock::duration interval);

}  // namespace portcullis
