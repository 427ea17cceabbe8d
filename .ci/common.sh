# What the scripts in this folder share: where they work, and what they install where.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

golangci_lint_version=2.15.0
npm_packages=(
  @anthropic-ai/claude-code@2.1.358
  @github/copilot@1.0.102
  @modelcontextprotocol/server-everything@2026.8.31
  @biomejs/biome@2.6.12
  @types/node@20.19.43
  typescript@7.1.2
)
conda_packages=(temporalio-cli=1.7.0 rclone)

tools="${XDG_CACHE_HOME:-$HOME/.cache}/maestro-ci"
npm_dir="$tools/npm-$(echo "${npm_packages[*]}" | cksum | cut -d ' ' -f 1)"
conda_dir="$tools/conda-$(echo "${conda_packages[*]}" | cksum | cut -d ' ' -f 1)"
registry_dir="$tools/docker-registry"
