#pragma once

#include <string>

#include "sources/kube/kubeconfig.hpp"

namespace portcullis {

/// Runs the plugin and returns what it printed. Throws NetworkError if it fails or takes too long.
std::string run_plugin(const ExecPlugin& plugin);

}  // namespace portcullis
