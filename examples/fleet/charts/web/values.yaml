replicas: 1
image:
  repository: registry.example.com/web
  tag: dev
