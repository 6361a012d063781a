# Compares a pull request's base and head in two shards, and shows the merged table as a summary.
#
# Copy it to .github/workflows/, and set two repository variables:
#   UNDERSTUDY   what `npm install` takes for understudy, such as t3-understudy@0.1.0
#   T3_INSTALL   the command that installs a checkout, as your other jobs run it
name: understudy

on: pull_request

permissions:
  contents: read

env:
  UNDERSTUDY: ${{ vars.UNDERSTUDY }}

jobs:
  compare:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      BEFORE: ./base
      AFTER: ./head
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          path: head
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24

      # understudy takes installed checkouts. It never builds or downloads T3.
      - name: Install both checkouts
        env:
          T3_INSTALL: ${{ vars.T3_INSTALL }}
        run: |
          for checkout in "$BEFORE" "$AFTER"; do
            (cd "$checkout" && bash -ec "${T3_INSTALL:?set this repository variable}")
          done

      - name: Install understudy
        run: npm install --global "${UNDERSTUDY:?set this repository variable}"

      # It fails if a row does not pass on the head. Add `threads`, and rows of your own.
      - name: Compare
        run: understudy compare matrix restart --before "$BEFORE" --after "$AFTER" --shard "$SHARD/$SHARDS" --out proof

      # The result is made to be shared. The servers' homes beside it are not.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: proof/result.json

  report:
    needs: compare
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install understudy
        run: npm install --global "${UNDERSTUDY:?set this repository variable}"

      # It fails as one whole comparison would, and if a shard is missing.
      - name: Merge
        run: understudy report shards/* --out proof

      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('proof/report.md') != '' }}
        run: cat proof/report.md >>"$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: understudy
          path: |
            proof/report.html
            proof/junit.xml
            proof/result.json
