# Runs every check on Linux, and tests a wheel on each system with the oldest and the newest Python.
name: checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  everything:
    runs-on: ubuntu-24.04
    # `.ci/run` installs Debian 12's packages.
    container: rust:1.95-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Install Python and Rust's linters
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends python3-dev python3-venv
          rustup component add clippy rustfmt
      - run: .ci/run

  wheels:
    uses: ./.github/workflows/wheels.yml
    with:
      pythons: '["3.11", "3.14"]'
