# shellcheck shell=sh
# Sourced by the other scripts: keeps what they build and fetch outside the checkout.
export SILKPEN_CACHE="${XDG_CACHE_HOME:-$HOME/.cache}/silkpen"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$SILKPEN_CACHE/target}"
export PYTHONDONTWRITEBYTECODE=1
# Debian keeps nginx here, off an ordinary user's PATH.
export PATH="$PATH:/usr/sbin"
# scripts/test may have put Valkey here.
export PATH="$PATH:$SILKPEN_CACHE/valkey/bin"
