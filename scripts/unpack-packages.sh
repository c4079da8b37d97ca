#!/bin/sh
# unpack-packages.sh FOLDER PACKAGE...
# Without root: unpack Debian packages into FOLDER, with launchers in FOLDER/bin for the tests.
set -eu

root=$1
shift
downloads=$(mktemp -d)
trap 'rm -rf "$downloads"' EXIT
mkdir -p "$downloads/lists/partial" "$downloads/archives/partial" "$root/bin"

apt_here() {
    apt-get -qq -o Debug::NoLocking=1 -o Dir::State::Lists="$downloads/lists" \
        -o Dir::Cache="$downloads" "$@"
}
apt_here update
apt_here install --download-only --no-install-recommends "$@"
find "$downloads/archives" -name '*.deb' -exec dpkg --extract {} "$root/files" \;

for program in "$root"/files/usr/lib/postgresql/*/bin/initdb \
    "$root"/files/usr/lib/postgresql/*/bin/postgres \
    "$root/files/usr/lib/chromium/chromium-headless-shell" \
    "$root/files/usr/lib/firefox-esr/firefox-esr" \
    "$root/files/usr/bin/redis-server" "$root/files/usr/bin/curl" "$root/files/usr/bin/jq" \
    "$root/files/usr/bin/pgrep" "$root/files/bin/ps" "$root/files/usr/bin/ps"; do
    [ -x "$program" ] || continue
    launcher=$root/bin/${program##*/}
    cat >"$launcher" <<END
#!/bin/sh
files=\${0%/*}/../files
libraries=lib/$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="\$files/\$libraries:\$files/usr/\$libraries:\$files/usr/\$libraries/pulseaudio"
export XDG_DATA_HOME="\$files/usr/share" FONTCONFIG_PATH="/etc/fonts:\$files/etc/fonts"
exec "\$files/${program#"$root/files/"}" "\$@"
END
    chmod +x "$launcher"
done
