# Flux Version: v2.8.8
# Components: source-controller,kustomize-controller,helm-controller,notification-controller
# A real bootstrap writes Flux's CRDs and controllers here too.
apiVersion: v1
kind: Namespace
metadata:
  name: flux-system
