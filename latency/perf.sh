#!/usr/bin/env bash
# Profiles one workload of tandem-latency with Linux perf. docs/operations.md has the details.
set -euo pipefail

if (($# < 2)); then
  echo "Usage: $0 TANDEM_LATENCY PERF_DATA [WORKLOAD [FLAGS of tandem-latency]]" >&2
  exit 2
fi
program=$1 data=$2
shift 2
[[ ${1:--} != -* ]] || set -- trees "$@"
[[ " $* " == *" --managers"[\ =]* ]] || set -- "$@" --managers tandem

# Where there are no hardware counters, as in most virtual machines, perf samples cpu-clock.
mkdir -p "$(dirname "$data")"
perf record --freq 2000 --no-buildid-cache --output "$data" -- "$program" "$@"

report() {
  printf '\n%s\n' "$1"
  perf report --input "$data" --stdio --quiet "${@:2}" | cut -c 1-160 | sed '/^$/d'
}
report 'By thread:' --sort comm
report 'By function:' --sort comm,symbol --percent-limit 1
printf '\nFor more: perf report --input %q\n' "$data"
