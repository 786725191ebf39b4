#!/usr/bin/env bash
# Runs every check of the source, cheapest first, and fails at the end if one did. `lint.sh format` rewrites instead.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh python clients flink hadoop paimon console

# Files that match a pattern, new ones included.
sources() {
  git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -r -d '' file; do
    [[ ! -e $file ]] || printf '%s\0' "$file"
  done
}
mapfile -d '' cpp < <(sources '*.cpp' '*.h')
mapfile -d '' shell < <(sources '*.sh' .ci/run)
mapfile -d '' typed < <(sources '*.py' '*.pyi' ':!tests')
mapfile -d '' java < <(sources '*.java')
((${#cpp[@]})) || { echo "lint: no sources found; this needs a git checkout" >&2 && exit 1; }

# Both of Java's tools reach into its compiler.
JAVA=(build/jdk/bin/java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC)
for package in api code comp file main model parser processing tree util; do
  JAVA+=("--add-opens=jdk.compiler/com.sun.tools.javac.$package=ALL-UNNAMED")
done
format_java() { "${JAVA[@]}" -cp 'build/java-format/lib/*' com.google.googlejavaformat.java.Main "$@" "${java[@]}"; }
lint_java() {
  local IFS=: tools=(build/java-lint/lib/*.jar) libraries
  libraries=(build/{flink,clients,paimon,hadoop}/lib/*.jar build/java-lint/lib/caffeine-* build/jars/*.jar
    build/venv/lib/python3*/site-packages/pyspark/jars/{hive-{metastore,common,shims},libthrift,libfb303}*.jar)
  "${JAVA[@]}" com.sun.tools.javac.Main -Werror -Xlint:all,-path,-classfile,-processing,-try -d build/java-classes -cp "${libraries[*]}" \
    -XDcompilePolicy=simple --should-stop=ifError=FLOW -processorpath "${tools[*]}" \
    '-Xplugin:ErrorProne -Xep:DefaultPackage:OFF -Xep:StatementSwitchToExpressionSwitch:OFF -Xep:PatternMatchingInstanceof:OFF' "${java[@]}"
}

in_console() { (cd console && PATH=$PWD/../build/env/bin:$PATH "node_modules/.bin/$1" "${@:2}"); }

if [[ ${1:-} == format ]]; then
  in_console prettier --log-level warn --write .
  format_java --replace
  build/env/bin/clang-format -i "${cpp[@]}"
  build/venv/bin/ruff check --quiet --select I --fix .
  build/venv/bin/ruff format --quiet .
  exit
fi

failed=()
check() {
  echo "lint: $1"
  "${@:2}" || failed+=("$1")
}
check clang-format build/env/bin/clang-format --dry-run --Werror "${cpp[@]}"
check "ruff format" build/venv/bin/ruff format --quiet --diff .
check "ruff check" build/venv/bin/ruff check --quiet .
check shellcheck build/venv/bin/shellcheck --external-sources "${shell[@]}"
check google-java-format format_java --dry-run --set-exit-if-changed
check "Error Prone" lint_java
check prettier in_console prettier --log-level warn --check .
check eslint in_console eslint --max-warnings 0 .
check tsc in_console tsc
check mypy build/venv/bin/mypy "${typed[@]}"
tools/build.sh release
check clang-tidy build/venv/bin/python tools/tidy.py

if ((${#failed[@]})); then
  printf 'lint: failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
