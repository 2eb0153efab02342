image:
  tag: build-41
