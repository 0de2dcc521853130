# Scales only the namespace that Bellows runs in, which must exist. Set it as `namespace` in
# ../kustomization.yaml. For several of these in one cluster, also put it in place of bellows-system
# in the names in ../autoscaler/rbac.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Namespace
      metadata:
        name: bellows-system
  - target:
      kind: ClusterRole
      name: bellows-(autoscaler|activator)
    patch: |
      - {op: replace, path: /kind, value: Role}
  - target:
      kind: ClusterRoleBinding
      name: bellows-(autoscaler|activator)
    patch: |
      - {op: replace, path: /kind, value: RoleBinding}
      - {op: replace, path: /roleRef/kind, value: Role}
  - target:
      kind: Deployment
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value:
          name: BELLOWS_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
