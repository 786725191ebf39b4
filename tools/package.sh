#!/usr/bin/env bash
# package.sh [archive] [wheels] builds those into dist/. The archive takes the jars that `make connectors` has made.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh python package
mkdir -p dist

archive() {
  local version name root programs jar
  tools/build.sh release tarn tarn-server tarn_shared
  version=$(build/release/bin/tarn --version)
  version=${version#tarn }
  name=tarn-$version-linux-x86_64
  root=build/archive/$name
  rm -rf build/archive
  build/env/bin/cmake --install build/release --prefix "$root" >/dev/null

  programs=("$root"/{bin/tarn,bin/tarn-server,lib/libtarn.so})
  build/venv/bin/python tools/licenses.py --console "$root/share/licenses" "${programs[@]}"
  build/venv/bin/python tools/bundle.py "$root/lib" "${programs[@]}"

  mkdir -p "$root"/share/{java,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
  "$root/bin/tarn" completions bash >"$root/share/bash-completion/completions/tarn"
  "$root/bin/tarn" completions zsh >"$root/share/zsh/site-functions/_tarn"
  "$root/bin/tarn" completions fish >"$root/share/fish/vendor_completions.d/tarn.fish"
  for jar in flink hudi-lock; do
    cp "connectors/$jar/target/tarn-$jar.jar" "$root/share/java"
    cp "connectors/$jar/target/tarn-$jar.jar" "dist/tarn-$jar-$version.jar"
  done
  tar --create --gzip --owner=0 --group=0 --numeric-owner --file "dist/$name.tar.gz" --directory build/archive "$name"
}

wheels() {
  local python
  # The second has the stable ABI, for 3.12 and later.
  for python in build/package/bin/python build/env/bin/python; do
    "$python" -m pip wheel --quiet --no-deps --wheel-dir dist .
  done
}

(($#)) || set -- archive wheels
for part; do
  [[ $part == archive || $part == wheels ]] || { echo "package: choose from archive and wheels, not '$part'" >&2 && exit 2; }
  "$part"
done
ls -lh dist
