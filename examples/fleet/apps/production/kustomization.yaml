apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target:
      kind: HelmRelease
      name: web
    patch: |
      - op: replace
        path: /spec/values/replicas
        value: 4
