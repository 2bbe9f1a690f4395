#!/usr/bin/env bash
# Builds the page, and tests its module in Node and itself in Chromium. The arguments go to pytest.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"
source "$root/scripts/python.sh"
source "$root/scripts/web.sh"

type -P chromium >/dev/null || fail "these tests need chromium on PATH"
locked build "$root/build" deepwell
locked build_web
locked install_python
use_environment
use_web_tools
if [[ -n ${DEEPWELL_SHARED-} ]]; then DEEPWELL_SHARED=$(realpath -m "$DEEPWELL_SHARED"); fi
cd "$root"
node --test tests/web/module.test.mjs
exec "$python" -m pytest tests/web "$@"
