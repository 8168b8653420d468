portcullis_library(policies . USES portcullis_rbac)
