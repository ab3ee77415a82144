# shellcheck shell=bash
# The node's network and its other namespaces.

create_network() {
    ip netns add "$NAME"
    # Both ends of the veth pair stay inside. It only carries the node's address and routes.
    ip -n "$NAME" -batch - <<IP
link set lo up
link add node0 type veth peer name node1
link set node0 up
link set node1 up
address add $NODE_IP/${POD_CIDR#*/} dev node0
route add $SERVICE_CIDR dev node0
route add local $SPARE_CIDR dev lo
IP
    in_network sysctl -q net.ipv4.ip_forward=1
}

# Process 1 of the node's own pid, mount, cgroup, UTS and IPC namespaces. When it
# ends, the kernel ends every component and container and drops all their mounts.
node_init() {
    local setting file
    [[ $$ == 1 ]] || die "node-init is internal"
    hostname "$NODE"
    mkdir -p "$RUN/var-lib" "$RUN/sysctl" "$LOG/node"
    mount -t tmpfs tmpfs /run
    mount --bind "$RUN/var-lib" /var/lib
    mount --bind "$LOG/node" /var/log
    mount_cgroups

    # The kubelet insists on these machine-wide settings. It is shown plain files
    # with the values it wants, so that the machine's own stay as they are.
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        file=${setting%=*}
        echo "${setting#*=}" >"$RUN/sysctl/${file##*/}"
        mount --bind "$RUN/sysctl/${file##*/}" "/proc/sys/$file"
    done

    mount --make-rshared /
    touch "$RUN/node-ready"
    exec tini-static -- sleep infinity
}
