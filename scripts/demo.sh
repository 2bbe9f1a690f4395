#!/usr/bin/env bash
# Builds the page, and serves it on loopback.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"
source "$root/scripts/web.sh"

locked build_web
say "any static host can serve $web_build/site. Until Ctrl-C, it is at"
exec "$web_prefix/bin/python" "$root/interfaces/web/serve.py" "$web_build/site" "$@"
