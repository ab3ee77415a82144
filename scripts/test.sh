# shellcheck shell=bash
# ./dev test.

unit_folders=(base kube config certs activator proxy app)

# choose_tests PATH: adds its tests to unit_targets or black_box_targets, and to labels.
# cmake/discover_tests.cmake labels each test with its file.
choose_tests() {
    local path
    if [[ $1 == unit ]]; then
        unit_targets+=("${unit_folders[@]/%/_test}" simulation)
        labels+=(unit)
        return
    fi
    path=$(project_path "$1")
    if [[ -f ${root:?}/$path && $path != *_test.cpp ]]; then
        if [[ -f $root/${path%.*}_test.cpp ]]; then path=${path%.*}_test.cpp; else path=$(dirname "$path"); fi
    fi
    case $path/ in
    conformance/cluster/?*) die "the cluster's cases run together: use conformance/cluster" ;;
    conformance/cluster/) black_box_targets+=(cluster_test) path=cluster ;;
    conformance/soak/*) black_box_targets+=(soak_test) ;;
    conformance/) black_box_targets+=(conformance_test soak_test) ;;
    conformance/*) black_box_targets+=(conformance_test) ;;
    activator/simulation/*) unit_targets+=(simulation) ;;
    activator/) unit_targets+=(activator_test simulation) ;;
    *)
        [[ " ${unit_folders[*]} " == *" ${path%%/*} "* ]] ||
            die "$1 has no tests: name something in ${unit_folders[*]} or conformance"
        unit_targets+=("${path%%/*}_test")
        ;;
    esac
    labels+=("$path")
}

dev_test() {
    local preset=debug unit_targets=() black_box_targets=() labels=() selection=()
    if is_preset "${1:-}"; then
        preset=$1
        shift
    fi
    while [[ ${1:--} != -* ]]; do
        choose_tests "$1"
        shift
    done
    if ((${#labels[@]} > 0)); then
        selection=(-L "^($(IFS='|' && echo "${labels[*]}"))(/|\$)") # CTest allows few groups.
    else
        unit_targets=(all)
        black_box_targets=(conformance_test soak_test cluster_test)
    fi

    cd "$root" || exit
    if ((${#black_box_targets[@]} > 0)); then need_for_black_box_tests; else need_for_unit_tests; fi
    if [[ $preset == ?san ]]; then
        need_sanitizers
        if ((${#black_box_targets[@]} > 0)); then # See conformance/CMakeLists.txt.
            configure debug
            cmake --build --preset debug --target "${black_box_targets[@]}"
            black_box_targets=(rouse)
        fi
    elif ((${#black_box_targets[@]} > 0)) && [[ -z ${ROUSE_UNDER_TEST:-} ]]; then
        black_box_targets+=(rouse)
    fi
    configure "$preset" -DBUILD_TESTING=ON
    cmake --build --preset "$preset" --target "${unit_targets[@]}" "${black_box_targets[@]}"
    ctest --preset "$preset" --parallel "$(nproc)" "${selection[@]}" "$@"
}
