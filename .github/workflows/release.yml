# Builds the binary for each platform, packs the npm packages, and for a version's tag publishes them.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # A static binary needs no C library, so it runs on an old Linux and on one with musl. Without the second flag
          # it would be linked as relocatable, against what build.rs asks for, and crash at its start.
          - { platform: linux-x64, runner: ubuntu-24.04, flags: -Ctarget-feature=+crt-static -Crelocation-model=static }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, flags: -Ctarget-feature=+crt-static -Crelocation-model=static }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 rustc --profile dist --locked --bin understudy -- ${{ matrix.flags }}
      - name: No binary is published that has not run
        run: target/dist/understudy compare matrix restart --before builtin:before --after builtin:after
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/dist/understudy

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: binaries
      - name: Pack
        run: |
          binaries=()
          for folder in binaries/*; do binaries+=("${folder#binaries/}=$folder/understudy"); done
          node npm/pack.mjs packed "${binaries[@]}"
      - uses: actions/upload-artifact@v4
        with:
          name: packed
          path: packed
      # Each package must name this workflow as its trusted publisher.
      - name: Publish
        if: github.ref_type == 'tag'
        run: node npm/publish.mjs packed "$GITHUB_REF_NAME"
