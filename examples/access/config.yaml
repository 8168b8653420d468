policies:
  rbac-reach:
    administrators:
      groups: [platform-team]
      users: ["system:serviceaccount:ci:deployer"]
