# shellcheck shell=bash
# ./dev lint and ./dev format.

# Sorts the files under FOLDER..., or all, into one array for each language, and leaves the shell at
# the root.
find_sources() {
    local path file paths=()
    for path; do
        paths+=("$(project_path "$path")")
    done
    cd "${root:?}" || exit
    cpp_files=() python_files=() shell_files=() markdown_files=() workflow_files=()
    while IFS= read -r -d '' file; do
        [[ -f $file ]] || continue
        case $file in
        *.cpp | *.h) cpp_files+=("$file") ;;
        .github/workflows/*) workflow_files+=("$file") ;;
        *.md) markdown_files+=("$file") ;;
        *.py) python_files+=("$file") ;;
        *.sh | dev | .ci/run | deploy/debian/p*) shell_files+=("$file") ;;
        esac
    done < <(git ls-files -z --cached --others --exclude-standard -- "${paths[@]}")
    [[ -n ${cpp_files[*]}${python_files[*]}${shell_files[*]}${markdown_files[*]}${workflow_files[*]} ]] ||
        die "git lists no C++, Python, shell, Markdown or workflow file there"
}

failed_checks=()

# check ARRAY COMMAND...: runs COMMAND on the files in ARRAY. A failure does not stop later checks.
check() {
    local -n files=$1
    ((${#files[@]} > 0)) || return 0
    say "${*:2}"
    "${@:2}" "${files[@]}" || failed_checks+=("$2")
}

dev_lint() {
    need git
    find_sources "$@"
    need_for_unit_tests clang-format-19 mypy python3 shellcheck "${python_packages[@]:?}"
    ((${#cpp_files[@]} == 0)) || need_clang_tidy
    ((${#python_files[@]} == 0)) || need_ruff
    ((${#workflow_files[@]} == 0)) || need_actionlint
    configure lint

    check cpp_files clang-format-19 --dry-run --Werror
    check python_files ruff check --quiet
    check python_files ruff format --quiet --diff
    MYPYPATH=conformance/support/peers check python_files mypy --strict --explicit-package-bases --no-error-summary
    check shell_files shellcheck --external-sources
    check workflow_files actionlint
    check markdown_files scripts/check_links.py
    check cpp_files scripts/tidy.py build/lint
    ((${#failed_checks[@]} == 0)) || die "failed: ${failed_checks[*]}"
    say "lint passed"
}

dev_format() {
    need git clang-format-19
    find_sources "$@"
    ((${#python_files[@]} == 0)) || need_ruff
    check cpp_files clang-format-19 -i
    check python_files ruff check --quiet --select I --fix
    check python_files ruff format --quiet
    ((${#failed_checks[@]} == 0)) || die "failed: ${failed_checks[*]}"
}
