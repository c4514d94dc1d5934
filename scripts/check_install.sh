#!/usr/bin/env bash
# Usage: check_install.sh [wheel] [git]
# A wheel of the working tree, or an install from the last commit, must run the demo on its own:
# outside the checkout, in a new environment that holds only the declared dependencies.
set -euo pipefail
(($#)) || set -- wheel git
repository=$(cd "$(dirname "$0")/.." && pwd)
uv=${UV:-uv}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH PYTHONHOME VIRTUAL_ENV
export PYTHONDONTWRITEBYTECODE=1 # so that the package's folder holds only what was installed

for source in "$@"; do
  mkdir "$scratch/$source"
  cd "$scratch/$source"
  case $source in
    wheel)
      "$uv" build -q --python "${PYTHON:-python3}" --out-dir dist "$repository"
      package=$(echo dist/credo-*.whl)
      git -C "$repository/src" ls-files --cached --others --exclude-standard credo > expected.txt
      ;;
    git)
      package="git+file://$repository@$(git -C "$repository" rev-parse HEAD)"
      git -C "$repository/src" ls-tree -r --name-only HEAD credo > expected.txt
      ;;
    *)
      echo "Unknown source $source. Give wheel, git or both." >&2
      exit 2
      ;;
  esac
  "$uv" venv -q --python "${PYTHON:-python3}" env
  "$uv" pip install -q --python env "$package"

  # Every file of the package is installed, with its templates and its example data.
  diff <(sort expected.txt) <(cd env/lib/*/site-packages && find credo -type f | sort)

  env/bin/credo demo example > said.txt
  test "$(head -n 1 said.txt)" = "Ship one_page."
  grep -q '<img src="data:image/' example/report.html
  echo "The install from $source ran the demo."
done
