# Copy this to .github/, so that actionlint knows the runner of labelled.yml.
self-hosted-runner:
  labels: [paircode]
