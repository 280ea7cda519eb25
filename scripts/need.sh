# need PROGRAM ADVICE stops the calling script, by name, if a prerequisite is missing.
need() {
  if ! command -v "$1" >/dev/null; then
    echo "$0: $1 is not on PATH: $2" >&2
    exit 1
  fi
}
