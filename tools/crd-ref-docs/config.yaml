processor:
  ignoreFields: ["TypeMeta$"]
render:
  kubernetesVersion: "1.34"
