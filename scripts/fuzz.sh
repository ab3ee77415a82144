# shellcheck shell=bash
# ./dev fuzz.

# What a search has learnt stays in build/fuzz/inputs for the next, and a finding in build/fuzz/findings.
dev_fuzz() {
    local word target targets=() flags=() failed=()
    cd "${root:?}" || exit
    for word; do
        case $word in
        -*=*) flags+=("$word") ;;
        *)
            [[ -f fuzz/corpus/$word.txt ]] ||
                die "no target '$word': use $(basename -s .txt fuzz/corpus/*.txt | xargs)"
            targets+=("$word")
            ;;
        esac
    done
    ((${#targets[@]} > 0)) || mapfile -t targets < <(basename -s .txt fuzz/corpus/*.txt)

    need_to_build
    need_sanitizers
    configure fuzz
    cmake --build --preset fuzz
    for target in "${targets[@]}"; do
        local own=(-artifact_prefix="build/fuzz/findings/$target-")
        if [[ $target == @(http?|tunnel) ]]; then own+=(-dict=fuzz/http/script.dict -len_control=20); fi
        mkdir -p build/fuzz/findings "build/fuzz/inputs/$target"
        say "fuzzing $target"
        build/fuzz/fuzz/fuzz --search="$target" "build/fuzz/inputs/$target" -max_total_time=600 \
            -timeout=60 -print_final_stats=1 "${own[@]}" "${flags[@]}" || failed+=("$target")
    done
    ((${#failed[@]} == 0)) || die "failed: ${failed[*]}; the inputs are in build/fuzz/findings"
}
