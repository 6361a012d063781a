# Compares a pull request's base and head, and shows the table as the job's summary.
#
# Copy it to .github/workflows/, and set two repository variables:
#   UNDERSTUDY_GIT   the git URL of understudy
#   T3_INSTALL       the command that installs a checkout, as your other jobs run it
name: understudy

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      BEFORE: ./base
      AFTER: ./head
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
        env:
          UNDERSTUDY_GIT: ${{ vars.UNDERSTUDY_GIT }}
        run: cargo install --locked --git "${UNDERSTUDY_GIT:?set this repository variable}" t3-understudy

      # It fails if a row or check that passed on the base does not pass on the head.
      - name: Compare
        run: understudy compare matrix restart --before "$BEFORE" --after "$AFTER" --out proof

      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('proof/report.md') != '' }}
        run: cat proof/report.md >>"$GITHUB_STEP_SUMMARY"

      # The reports are made to be shared. The servers' homes beside them are not.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: understudy
          path: |
            proof/report.html
            proof/junit.xml
            proof/result.json
