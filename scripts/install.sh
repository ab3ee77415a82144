# shellcheck shell=bash
# What ./dev needs, and how it gets what is missing.
#
# A requirement is `PACKAGE:PROOF`: a Debian package, and the program, file, header or Python module
# (`NAME.py`) that shows it to be present on any system. `PACKAGE` alone is its own program.

deps=${root:?}/build/deps

build_packages=(
    g++:c++ cmake ninja-build:ninja pkgconf:pkg-config
    libcli11-dev:CLI/CLI.hpp libcurl4-openssl-dev:curl/curl.h libfmt-dev:fmt/core.h
    libssl-dev:openssl/ssl.h libuv1-dev:uv.h libyaml-cpp-dev:yaml-cpp/yaml.h
    libnghttp2-dev:nghttp2/nghttp2.h nlohmann-json3-dev:nlohmann/json.hpp
    prometheus-cpp-dev:prometheus/text_serializer.h libhowardhinnant-date-dev:date/tz.h
    libcrypt-dev:crypt.h libre2-dev:re2/re2.h libzstd-dev:zstd.h zlib1g-dev:zlib.h
    tzdata:/usr/share/zoneinfo/UTC
)
python_packages=(
    python3-grpcio:grpc.py python3-jsonschema:jsonschema.py python3-websockets:websockets.py
    python3-yaml:yaml.py
)
# What the soak and the benchmarks need too.
load_packages=(curl hey nghttp2-client:h2load openssl procps:pkill wrk)
if ((EUID == 0)); then # Only root can start the test cluster.
    load_packages+=(buildah ca-certificates:/usr/sbin/update-ca-certificates iproute2:ip jq)
fi
black_box_packages=(
    apache2-utils:htpasswd
    bsdutils:script nghttp2-server:/usr/sbin/nghttpd nodejs:node redis-tools:redis-check-rdb strace
    "${load_packages[@]}" "${python_packages[@]}"
)
sanitizer_packages=(
    clang-19:clang++-19 llvm-19:llvm-symbolizer-19
    libclang-rt-19-dev:/usr/lib/llvm-19/lib/clang/19/include/sanitizer
)

is_debian() { grep -qsx ID=debian /etc/os-release; }
compiles() { c++ -E -x c++ - >/dev/null 2>&1; }

is_present() {
    case $1 in
    *.h | *.hpp) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | compiles ;;
    *.py) /usr/bin/python3 -c "import ${1%.py}" 2>/dev/null ;;
    /*) [[ -e $1 ]] ;;
    *) has "$1" ;;
    esac
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif has sudo; then
        sudo "$@"
    else
        die "there is no sudo; run this as root, and try again: $*"
    fi
}

# CI runs two ./dev at once, and `apt-get update` fails where it could wait for the other.
run_apt() { as_root flock "$root/dev" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"; }

update_package_lists() {
    # One broken third-party source must not stop an install that does not need it.
    run_apt update >&2 || say "apt-get update failed; going on with the lists it has"
}

install_packages() {
    has apt-get || die "install these, named here as Debian names them, and try again: $*"
    say "installing $*"
    update_package_lists
    run_apt -o DPkg::Lock::Timeout=300 --no-install-recommends --no-upgrade install "$@" >/dev/null
}

# Prints the packages of the requirements that are not met.
missing_packages() {
    local requirement
    for requirement; do
        is_present "${requirement#*:}" || echo "${requirement%%:*}"
    done
}

# need REQUIREMENT...
need() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# need_to_build [REQUIREMENT...]
need_to_build() {
    need "${build_packages[@]}" "$@"
    if has_llhttp; then
        return
    elif is_debian; then
        unpack_llhttp
    else
        need git ca-certificates:/etc/ssl/certs # With these, CMake fetches it.
    fi
}

# need_for_unit_tests [REQUIREMENT...]
need_for_unit_tests() { need_to_build libgmock-dev:gmock/gmock.h mold "$@"; }

need_for_black_box_tests() {
    local browser=()
    # Ubuntu's Chromium is a snap, which is the user's to install. Without one, its tests skip.
    if is_debian; then browser=(chromium chromium-sandbox:/usr/lib/chromium/chrome-sandbox); fi
    need_for_unit_tests "${black_box_packages[@]}" "${browser[@]}"
    need_prometheus
    need_postgresql
    [[ -x $deps/usr/bin/pebble ]] || need_servers pebble
    if has micromamba; then need_oauth2_proxy; fi # Without it, its test skips.
    [[ -x $deps/usr/sbin/nginx ]] || need_servers nginx:/usr/sbin/nginx
}

need_sanitizers() { need "${sanitizer_packages[@]}"; }

# unpack PACKAGE [APT_OPTION...]: into build/deps, so that no maintainer script starts a service.
unpack() (
    download=$(mktemp -d)
    trap 'rm -rf "$download"' EXIT
    cd "$download" || exit
    apt-get -qq -o APT::Sandbox::User="$(id -un)" "${@:2}" download "$1" >&2
    mkdir -p "$deps"
    dpkg-deb --extract ./*.deb "$deps"
)

has_llhttp() {
    [[ -f $deps/usr/include/llhttp.h ]] || compiles <<'SOURCE'
#include <llhttp.h>
#if LLHTTP_VERSION_MAJOR * 100 + LLHTTP_VERSION_MINOR < 902
#error
#endif
SOURCE
}

debian_mirror() {
    # shellcheck disable=SC2016 # apt expands it
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Component: main' |
        awk '!/^cdrom:/ && !found++'
}

# Debian 12's llhttp 8 predates several fixes for request smuggling. Debian 13's needs only libc, so
# apt fetches and verifies it with a state of its own, and the system's sources stay as they are.
unpack_llhttp() (
    [[ -n $(debian_mirror) ]] || update_package_lists
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || { need git && exit; } # CMake then fetches it.
    say "unpacking Debian 13's libllhttp-dev into $deps"

    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$state/lists/partial" "$state/empty"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages]" \
        "$mirror trixie main" >"$state/sources.list"
    cat >"$state/apt.conf" <<CONF
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/empty";
Dir::Etc::Preferences "$state/none";
Dir::Etc::PreferencesParts "$state/empty";
Dir::State::Lists "$state/lists";
Dir::State::Status "/dev/null";
Dir::Cache "$state";
APT::Default-Release "";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
CONF
    apt-get -qq -c "$state/apt.conf" --error-on=any update >&2
    unpack libllhttp-dev -c "$state/apt.conf"
)

# need_servers REQUIREMENT...: programs whose packages would start a system service.
need_servers() {
    local missing server libraries
    mapfile -t missing < <(missing_packages "$@")
    for server in "${missing[@]}"; do
        has apt-get || die "install these, and try again: ${missing[*]}"
        update_package_lists
        mapfile -t libraries < <(apt-cache depends "$server" |
            awk '$1 == "Depends:" && $2 ~ /^lib/ && $2 !~ /^libjs-/ { print $2 }')
        dpkg --status "${libraries[@]}" >/dev/null 2>&1 || install_packages "${libraries[@]}"
        say "unpacking $server into $deps"
        unpack "$server"
    done
}

need_prometheus() {
    local PATH=$PATH:$deps/usr/bin
    need_servers prometheus
    need_servers promtool # For a Debian whose prometheus package does not have it.
}

# The packages and their folders carry the major version.
need_postgresql() {
    local version
    compgen -G "$deps/usr/lib/postgresql/*/bin/postgres" >/dev/null && return
    compgen -G "/usr/lib/postgresql/*/bin/postgres" >/dev/null && return
    has apt-get || return 0 # Its test is then skipped.
    update_package_lists
    version=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
    local programs=$deps/usr/lib/postgresql/${version:?Debian lists no postgresql}/bin
    need_servers "postgresql-client-$version:$programs/psql" "postgresql-$version:$programs/postgres"
}

# need_from_conda_forge PROGRAM VERSION [PACKAGE...]: for the few tools that the system does not have.
need_from_conda_forge() {
    local prefix=$deps/$1-$2 packages=("${@:3}")
    ((${#packages[@]} > 0)) || packages=("$1")
    has "$1" && return
    if [[ ! -x $prefix/bin/$1 ]]; then
        has micromamba || die "put $1 $2 on the PATH, or micromamba to fetch it"
        say "installing $1 $2 from conda-forge into $prefix"
        micromamba create -q -y -p "$prefix" -c conda-forge "${packages[@]/%/=$2}" >/dev/null
    fi
    PATH=$PATH:$prefix/bin
}

need_oauth2_proxy() { need_from_conda_forge oauth2-proxy 7.15.1; }
need_ruff() { need_from_conda_forge ruff 0.16.9; }
need_actionlint() { need_from_conda_forge actionlint 1.7.12; }

# From version 22 it skips the libraries' headers, which halves its time. Ubuntu 24.04 has none so new.
need_clang_tidy() {
    if is_debian; then need clang-tidy-22; else need_from_conda_forge clang-tidy-22 22.1.0 clang-tools clang-22; fi
}
