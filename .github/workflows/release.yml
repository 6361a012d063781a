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
          # The oldest runner gives the binary that needs the oldest glibc.
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --profile dist --locked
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
      # Each package must name this workflow as its trusted publisher. The main one goes last, since it needs the others.
      - name: Publish
        if: github.ref_type == 'tag'
        run: |
          main="./packed/t3-understudy-${GITHUB_REF_NAME#v}.tgz"
          test -f "$main"
          for package in ./packed/t3-understudy-{linux,darwin}-*.tgz "$main"; do npm publish "$package"; done
