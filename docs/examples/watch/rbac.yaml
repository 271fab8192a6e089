apiVersion: v1
kind: ServiceAccount
metadata: { name: trueup, namespace: trueup }
---
# A cluster is known by the UID of kube-system.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: trueup-identity }
rules:
  - { apiGroups: [''], resources: [namespaces], resourceNames: [kube-system], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: trueup-identity }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: trueup-identity }
subjects:
  - { kind: ServiceAccount, name: trueup, namespace: trueup }
---
# Inventories and leases have a namespace of their own, so that these rights do not reach the stack files.
apiVersion: v1
kind: Namespace
metadata: { name: trueup-inventory }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: trueup, namespace: trueup-inventory }
rules:
  - { apiGroups: [''], resources: [configmaps], verbs: [list, create, update, delete] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: trueup, namespace: trueup-inventory }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: trueup }
subjects:
  - { kind: ServiceAccount, name: trueup, namespace: trueup }
---
# What the stacks declare, where they declare it. Add delete for --prune, absent or replace.
apiVersion: v1
kind: Namespace
metadata: { name: apps }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: trueup, namespace: apps }
rules:
  - { apiGroups: [''], resources: [configmaps], verbs: [get, list, watch, create, patch] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, patch] }
  # To tell replicas that an autoscaler has set from drift.
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
  # To recognize the cluster, whichever user recorded it.
  - { apiGroups: [''], resources: [namespaces], resourceNames: [apps], verbs: [get] }
  # To say why a workload is not ready.
  - { apiGroups: [''], resources: [pods, events], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: trueup, namespace: apps }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: trueup }
subjects:
  - { kind: ServiceAccount, name: trueup, namespace: trueup }
