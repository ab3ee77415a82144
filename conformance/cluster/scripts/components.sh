# shellcheck shell=bash
# The settings and flags of each component.

write_node_config() {
    mkdir -p "$RUN/cni"
    # Pods are routed. On a bridge, the reply to a call through a Service would reach the caller
    # untranslated, unless the machine had loaded br_netfilter.
    cat >"$RUN/cni/10-pods.conflist" <<JSON
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "ptp",
  "ipam": {"type": "host-local", "subnet": "$POD_CIDR", "gateway": "$NODE_IP",
           "routes": [{"dst": "0.0.0.0/0"}]}}]}
JSON
    cat >"$RUN/containerd.toml" <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:test"
  disable_apparmor = true
  restrict_oom_score_adj = true # a negative score needs CAP_SYS_RESOURCE
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "$TOOLS/debian/usr/lib/cni"
  conf_dir = "$RUN/cni"
TOML
    cat >"$RUN/kubelet.yaml" <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {x509: {clientCAFile: "$PKI/ca.crt"}}
tlsCertFile: "$PKI/kubelet.crt"
tlsPrivateKeyFile: "$PKI/kubelet.key"
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins
resolvConf: ""
clusterDNS: [$NODE_IP] # Nothing answers there unless a test starts a NameServer.
failSwapOn: false
oomScoreAdj: 0
protectKernelDefaults: true
makeIPTablesUtilChains: false
# An image cannot be pulled again, and a nearly full disk should not evict pods.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
YAML
    cat >"$RUN/kube-proxy.yaml" <<YAML
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
clientConnection: {kubeconfig: "$RUN/proxy.kubeconfig"}
mode: nftables
clusterCIDR: $POD_CIDR
oomScoreAdj: 0
conntrack: {maxPerCore: 0} # leaves the machine-wide table size alone
YAML
}

components() {
    echo etcd kube-apiserver kube-controller-manager
    [[ $(<"$RUN/mode") != full ]] || echo containerd kube-scheduler kubelet kube-proxy
}

start_component() {
    local args controllers='*'
    has_ended "$1" || return 0
    case $1 in
    etcd)
        args=(--data-dir=/var/lib/etcd --unsafe-no-fsync --logger=zap
            --listen-client-urls=https://127.0.0.1:2379 --advertise-client-urls=https://127.0.0.1:2379
            --listen-peer-urls=http://127.0.0.1:2380 --initial-advertise-peer-urls=http://127.0.0.1:2380
            --initial-cluster=default=http://127.0.0.1:2380 --heartbeat-interval=20 --election-timeout=200
            --cert-file="$PKI/etcd.crt" --key-file="$PKI/etcd.key"
            --client-cert-auth --trusted-ca-file="$PKI/ca.crt")
        ;;
    kube-apiserver)
        args=(--advertise-address="$NODE_IP" --service-cluster-ip-range="$SERVICE_CIDR"
            --etcd-servers=https://127.0.0.1:2379 --etcd-cafile="$PKI/ca.crt"
            --etcd-certfile="$PKI/apiserver.crt" --etcd-keyfile="$PKI/apiserver.key"
            --tls-cert-file="$PKI/apiserver.crt" --tls-private-key-file="$PKI/apiserver.key"
            --client-ca-file="$PKI/ca.crt" "--authorization-mode=Node,RBAC"
            --enable-admission-plugins=NodeRestriction
            --service-account-issuer=https://kubernetes.default.svc
            --service-account-key-file="$PKI/service-account.key"
            --service-account-signing-key-file="$PKI/service-account.key"
            --kubelet-certificate-authority="$PKI/ca.crt" --kubelet-preferred-address-types=InternalIP
            --kubelet-client-certificate="$PKI/apiserver.crt" --kubelet-client-key="$PKI/apiserver.key")
        ;;
    kube-controller-manager)
        # Without a kubelet the node would be declared lost and its pods marked not ready.
        [[ $(<"$RUN/mode") == full ]] || controllers+=,-node-lifecycle-controller
        args=(--kubeconfig="$RUN/controller-manager.kubeconfig" --leader-elect=false --secure-port=0
            --node-monitor-grace-period=1h # Or after an outage a watch that lags would do the same.
            --kube-api-qps=500 --kube-api-burst=500 # The benchmarks create 1,000 Deployments.
            --controllers="$controllers" --use-service-account-credentials --root-ca-file="$PKI/ca.crt"
            --service-account-private-key-file="$PKI/service-account.key"
            --flex-volume-plugin-dir=/var/lib/kubelet/volume-plugins)
        ;;
    kube-scheduler) args=(--kubeconfig="$RUN/scheduler.kubeconfig" --leader-elect=false --secure-port=0) ;;
    containerd) args=(--config="$RUN/containerd.toml") ;;
    kubelet) args=(--config="$RUN/kubelet.yaml" --kubeconfig="$RUN/kubelet.kubeconfig" --node-ip="$NODE_IP") ;;
    kube-proxy) args=(--config="$RUN/kube-proxy.yaml") ;;
    esac
    spawn "$1" nsenter --target "$(pid_of init)" --all "$1" "${args[@]}"
}

api_get() {
    in_network curl -fsS -m 2 --cacert "$PKI/ca.crt" --cert "$PKI/admin.crt" --key "$PKI/admin.key" \
        "https://${2:-127.0.0.1:6443}$1"
}

node_is_schedulable() {
    api_get "/api/v1/nodes/$NODE" |
        jq -en 'input | .spec.taints == null and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}
