#!/usr/bin/env bash
# A wheel, and an install from this repository's last commit, must each run the demo on their own.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
env/bin/pip wheel -q --no-deps "$repository"
for source in credo-*.whl "git+file://$repository"; do
  env/bin/pip install -q "$source"
  env/bin/credo demo example > said.txt
  grep '^Ship' said.txt
  test -s example/report.html
  env/bin/pip uninstall -q -y credo
  rm -r example
done
