#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/rule.hpp"

namespace portcullis {

/// The dangerous things that `rules` allow, such as "reading secrets", the gravest first.
std::vector<std::string_view> dangers_in(Rules rules);

/// Whether `rules` allow reading, creating and changing every resource, which is as good as
/// cluster-admin whatever the role is called.
bool amounts_to_cluster_admin(Rules rules);

/// Like `describe`, but where that would be hard to read it leads with the dangers, in plain words.
std::string describe_plainly(Rules rules);

}  // namespace portcullis
