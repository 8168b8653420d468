# Link Portcullis::cli, and call portcullis::run from main with your own list of policies.
include("${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/PortcullisTargets.cmake")
