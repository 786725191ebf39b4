#!/usr/bin/env bash
# Runs every check of the source, cheapest first, and fails at the end if one did. `lint.sh format` rewrites instead.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/setup.sh python

# Files that match a pattern, new ones included.
sources() {
  git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -r -d '' file; do
    [[ ! -e $file ]] || printf '%s\0' "$file"
  done
}
mapfile -d '' cpp < <(sources '*.cpp' '*.h')
mapfile -d '' shell < <(sources '*.sh' .ci/run)
mapfile -d '' typed < <(sources '*.py' '*.pyi' ':!tests')
((${#cpp[@]})) || { echo "lint: no sources found; this needs a git checkout" >&2 && exit 1; }

if [[ ${1:-} == format ]]; then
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
check mypy build/venv/bin/mypy "${typed[@]}"
tools/build.sh release
check clang-tidy build/venv/bin/python tools/tidy.py

if ((${#failed[@]})); then
  printf 'lint: failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
