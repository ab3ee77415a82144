# Workloads that sleep at zero replicas. rouse dials pod IPs, so run it where they can be reached.
# Credentials come from the pod's service account, else $KUBECONFIG, else ~/.kube/config.
listeners:
  - address: ":8080"
services:
  # The Service "web" in the namespace "default", and the one workload that it selects.
  web:
    routes: [{host: web.example.test}]
    kubernetes: {service: web}
    scale: {retention: 15m}
  # A model server that takes minutes to load.
  model:
    routes: [{host: model.example.test}]
    kubernetes: {namespace: ml, service: model, port: http, workload: statefulset/model}
    scale: {retention: 1h}
    ready: {path: /health, timeout: 20m}
    hold: {timeout: 20m}
