#pragma once

#include "portcullis/objects.hpp"

namespace portcullis {

class ClusterPlatform;

/// Whether `subject` is a powerful identity that Kubernetes or this cluster's platform brings.
bool is_own_identity(const Subject& subject, const ClusterPlatform& platform);

}  // namespace portcullis
