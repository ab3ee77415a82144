#!/usr/bin/env bash
# Installs the release build into a temporary prefix, and has that copy wake a backend. Then
# makes the Debian package, and looks into it.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
prefix=$(mktemp -d)
finish() {
    jobs -p | xargs -r kill
    wait
    cat "$prefix/log"
    rm -rf "$prefix"
}
touch "$prefix/log"
trap finish EXIT

cmake --install "$root/build/release" --prefix "$prefix"
cp "$root/build/release/demo_backend" "$prefix"
cd "$prefix"
if ldd bin/rouse | grep -F -e "$root" -e 'not found'; then
    echo "the installed binary needs a library from the checkout" >&2
    exit 1
fi

readelf --wide --program-headers --dynamic --dyn-syms bin/rouse >elf
for mark in 'FLAGS_1.* PIE' 'FLAGS_1.* NOW' GNU_RELRO 'GNU_STACK.* RW ' __stack_chk_fail '_chk@' \
    glibcxx_assert_fail; do
    grep -q "$mark" elf || { echo "the binary is not hardened: it lacks $mark" >&2; exit 1; }
done

bin/rouse run --listen 127.0.0.1:0 --admin 127.0.0.1:0 -- ./demo_backend 2>log &
for _ in {1..200}; do
    port=$(sed -n 's/.*listening on http:.*:\([0-9]*\).*/\1/p' log)
    [[ -z $port ]] || break
    sleep 0.1
done
# A machine that has only built rouse has no curl.
exec 3<>"/dev/tcp/127.0.0.1/${port:?rouse did not listen}"
printf 'GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n' >&3
timeout 20 cat <&3 | grep 'Hello from process'
exec 3<&-
kill $!
wait $!

expect() {
    "$@" && return
    echo "this does not hold: $*" >&2
    exit 1
}

expect test ! -e lib/systemd # The package's own files stay out of a plain install.
"$root/dev" package
expect grep -qF "$prefix/bin/rouse" "$root/build/release/install_manifest.txt"
dpkg-deb --raw-extract "$root"/build/package/rouse_*.deb package
cd package
for needed in libc6 'libssl3[^ ]*' 'libcurl4[^ ]*' ca-certificates tzdata; do
    expect grep -q "^Depends:.* $needed\\b" DEBIAN/control
done
for file in usr/lib/systemd/system/rouse.service usr/share/doc/rouse/{copyright,rouse.schema.json} \
    usr/share/{man/man1/rouse.1.gz,bash-completion/completions/rouse} \
    usr/share/{zsh/vendor-completions/_rouse,fish/vendor_completions.d/rouse.fish}; do
    expect test -s "$file"
done
expect test "$(find etc -type f -printf '/%p\n')" = "$(cat DEBIAN/conffiles)"
expect test -x DEBIAN/postinst
expect grep -q ', stripped' <<<"$(file usr/bin/rouse)"
usr/bin/rouse check --config etc/rouse/rouse.yaml >/dev/null
