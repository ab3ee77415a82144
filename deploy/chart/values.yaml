image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ""
  # By default the chart's appVersion. It may end in @sha256:DIGEST.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# Where Ingresses and Gateways are served and workloads are scaled. Empty means everywhere, by a
# ClusterRole; otherwise each of them gets a Role, and must exist.
namespaces: []

ingressClass:
  name: rouse
  create: true
  # Whether it also takes the Ingresses that name no class.
  default: false

# Whether every Ingress gets ingress-nginx's defaults, such as its redirect to HTTPS and its HSTS.
# Otherwise only those with one of its annotations do.
nginxDefaults: false

# Each of these two needs rights of its own, some of them on the whole cluster, and false leaves
# those out. `auto` is true, but false if `namespaces` is set.
# Whether a Service with rouse/intercept in its selector is served on its own IP.
intercept: auto
# Whether a Namespace with a rouse/scale.* annotation sleeps and wakes as a whole.
environments: auto

gateway:
  # Whether Gateways are served, once the cluster has Gateway API. It needs `intercept`, which `auto`
  # follows, and rights of its own, which false leaves out.
  enabled: auto
  # By default ingressClass.name.
  className: ""
  # Whether the chart makes that GatewayClass. `auto` follows ingressClass.create, if the cluster has
  # the kind and nobody has made the class by hand.
  createClass: auto
  # By default rouse/gateway-controller. For a class with another name than `rouse`, /NAME follows,
  # so that two releases do not serve each other's Gateways.
  controllerName: ""
  # Of the Service that each Gateway gets: LoadBalancer, NodePort or ClusterIP.
  serviceType: LoadBalancer

# Settings of rouse.yaml. The chart itself writes listeners, admin, timeouts.linger, timeouts.drain,
# and in cluster ingress_class, namespaces, peers, publish, advertise, slice_owner, environments,
# gateway_controller and gateway_service_type.
config:
  # Left to itself, rouse starts a thread for each of the node's cores.
  workers: 2
# Whether running pods reload a changed `config`. That cuts no stream, but takes a minute or so, and
# Helm does not learn of a mistake in it. Otherwise a change replaces the pods.
reloadConfig: false

http:
  port: 80
  nodePort: null
https:
  # Needs the right to read Secrets in the served namespaces.
  enabled: true
  port: 443
  nodePort: null
  # A TLS Secret in rouse's namespace, for the hosts that no Ingress has a certificate for. Without
  # it, each pod signs such certificates with an authority of its own.
  defaultSecret: ""
# Plain TCP ports, each for a service in config.services: {port: 5432, service: db}. Above 1023.
tcp: []
# Whether every connection starts with a PROXY header. Needs config.trusted_proxies.
proxyProtocol: false

service:
  type: LoadBalancer
  annotations: {}
  # More of the Service's spec, such as externalTrafficPolicy or loadBalancerClass.
  spec: {}

# What goes into the status of Ingresses: the address of rouse's Service, unless one is given here.
publish:
  enabled: true
  address: ""

admin:
  # A Secret in rouse's namespace whose key `token` is the admin token. Without it the chart makes
  # one, and keeps it across upgrades. Argo CD and `helm template` cannot keep it, and so need this.
  existingSecret: ""

shutdown:
  # How long a pod that is told to stop goes on accepting, while load balancers learn of it.
  lingerSeconds: 5
  # How long it then waits for held requests, running requests and open streams.
  drainSeconds: 300

# Whether `helm uninstall` first wakes every sleeping workload.
wakeOnUninstall: true

rbac:
  create: true
  # Read Secrets even without `https`, for Gateways' certificates, and for annotations that name
  # users, keys or a CA.
  secrets: false
  # Patch pods, to choose which of a Deployment's go. Without it, it shrinks only when all are idle.
  patchPods: true
  # Write the ConfigMap rouse.status, which shows each namespace its workloads' states.
  status: true
  # How busy.cpu and busy.memory may be read where there is no metrics-server: `none`, `direct`
  # (nodes/metrics), or `proxy` (nodes/proxy, which also lets its holder run commands in any pod).
  # `auto` is `direct`, but `none` if `namespaces` is set.
  kubelet: auto
  # Other kinds to scale: {group: argoproj.io, resource: rollouts}.
  workloadKinds: []
serviceAccount:
  create: true
  name: ""
  annotations: {}

podDisruptionBudget:
  enabled: true

# Needs the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s

resources:
  requests: {cpu: 50m, memory: 64Mi}
podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
hostAliases: []
# By default the pods are spread over nodes and zones where that is possible.
topologySpreadConstraints: []
# For files that `config` names, such as a backend's `tls.ca`.
extraVolumes: []
extraVolumeMounts: []

fullnameOverride: ""
