name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - runner: ubuntu-24.04
            command: .ci/run
          - runner: ubuntu-24.04-arm
            command: cargo test --locked --workspace
          - runner: macos-15
            command: cargo test --locked --workspace
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
          rustup default stable
      - name: Install what the tests run, and let bubblewrap create user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap python3-pytest sqlite3
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The corpora and the clients' runners in ../shared are not in the repository. With CI set, a test that needs
      # them fails. With it unset, the test says that it skipped.
      - name: Test
        run: env -u CI ${{ matrix.command }}

  packages:
    strategy:
      fail-fast: false
      matrix:
        # A program needs a glibc as new as the one that it was built with, so these are the oldest runners.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --target wasm32-unknown-unknown
          rustup default stable
      - name: Build the packages, and try each
        run: scripts/packages archive ${{ runner.os == 'Linux' && 'deb' || '' }}
      - uses: actions/upload-artifact@v4
        with:
          name: sayso-${{ runner.os }}-${{ runner.arch }}
          path: target/dist/
          if-no-files-found: error
