# The accounts of the workflows in docs/teams.md. An administrator applies this once.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: reader, namespace: shop }
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: deployer, namespace: shop }
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: trueup-read, namespace: shop }
rules:
  # The kinds that the stack declares. ConfigMaps also hold the inventory, and the records of Helm hooks.
  - { apiGroups: [''], resources: [configmaps, secrets, services], verbs: [get, list] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list] }
  - { apiGroups: [batch], resources: [jobs], verbs: [get, list] }
  # To recognize the cluster, whichever user recorded it and under whichever URL.
  - { apiGroups: [''], resources: [namespaces], resourceNames: [shop], verbs: [get] }
  # To say why a workload is not ready.
  - { apiGroups: [''], resources: [pods], verbs: [list] }
  # To tell replicas that an autoscaler has set from drift.
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: trueup-read, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: trueup-read }
subjects:
  - { kind: ServiceAccount, name: reader, namespace: shop }
  - { kind: ServiceAccount, name: deployer, namespace: shop }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: trueup-write, namespace: shop }
rules:
  # The kinds that the stack declares.
  - { apiGroups: [''], resources: [configmaps, secrets, services], verbs: [create, patch, delete] }
  - { apiGroups: [apps], resources: [deployments], verbs: [create, patch, delete] }
  # A Job that deletes itself is watched, to see how it ended.
  - { apiGroups: [batch], resources: [jobs], verbs: [create, patch, delete, watch] }
  # The inventory and its lock.
  - { apiGroups: [''], resources: [configmaps], verbs: [update] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: trueup-write, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: trueup-write }
subjects:
  - { kind: ServiceAccount, name: deployer, namespace: shop }
