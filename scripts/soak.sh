# shellcheck shell=bash
# ./dev soak.

soak_usage() {
    cat <<'USAGE'
usage: ./dev soak [DURATION] [--seed N]
       ./dev soak --outages N [--seed N]

Sends calls of all protocols through faults, to local processes and to pods in the test cluster at
the same time, and fails if one is lost or doubled or if rouse grows.

  DURATION      such as 90s, 5m or 2h (default: 20m); 0s is the short run that the tests include
  --outages N   instead, makes N outages of the API server, and fails if rouse grows by 1 MiB
  --seed N      repeats a run's choices, though not its timing (default: a new one)
USAGE
}

dev_soak() {
    local seconds=1200 outages=0 seed=$RANDOM status=0 programs=${root:?}/build/release/conformance
    local -A units=([s]=1 [m]=60 [h]=3600)
    while (($#)); do
        case $1 in
        --seed | --outages)
            [[ ${2:-} =~ ^[0-9]{1,9}$ ]] || { say "$1 needs a whole number" && exit 2; }
            printf -v "${1#--}" %d "$((10#$2))"
            shift
            ;;
        [0-9]*)
            [[ $1 =~ ^([0-9]{1,5})([smh])$ ]] || { say "'$1' is no duration like 90s, 5m or 2h" && exit 2; }
            seconds=$((10#${BASH_REMATCH[1]} * ${units[${BASH_REMATCH[2]}]}))
            ;;
        -h | --help) soak_usage && return ;;
        *) soak_usage >&2 && exit 2 ;;
        esac
        shift
    done
    need_for_unit_tests "${load_packages[@]:?}"
    configure release -DBUILD_TESTING=ON
    cmake --build "$root/build/release" --target rouse soak_test cluster_test >&2

    export SOAK_SECONDS=$seconds SOAK_SEED=$seed GTEST_BRIEF=1
    if ((outages > 0)); then
        SOAK_SECONDS=0 SOAK_OUTAGES=$outages "$programs/cluster/cluster_test" --gtest_filter='ClusterSoak.*'
        return
    fi
    "$programs/soak/soak_test" &
    soak_local=$!
    trap 'kill "$soak_local" 2>/dev/null || true' EXIT
    "$programs/cluster/cluster_test" --gtest_filter='ClusterSoak.*' || status=$?
    if ((status == 0 || status == 77)); then
        wait "$soak_local" || status=1
        trap - EXIT
    fi
    case $status in
    0) say "the soak passed" ;;
    77) say "the local half of the soak passed; the cluster's half cannot run here" ;;
    *) die "the soak failed, with --seed $seed" ;;
    esac
}
