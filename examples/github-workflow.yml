# Gives the evidence for each pull request, and shows it as the job's summary.
#
# Copy it to .github/workflows/, and set two repository variables:
#   UNDERSTUDY   what `npm install` takes for understudy, such as t3-understudy@0.1.0
#   T3_INSTALL   the command that installs a checkout, as your other jobs run it
name: understudy

on: pull_request

permissions:
  contents: read

jobs:
  prove:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      UNDERSTUDY: ${{ vars.UNDERSTUDY }}
      T3_INSTALL: ${{ vars.T3_INSTALL }}
      TIME: 10m
    steps:
      # This is the pull request merged into its base, so the first parent is the base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24

      # understudy never builds or downloads T3.
      - name: Install the checkout
        run: bash -ec "${T3_INSTALL:?set this repository variable}"

      - name: Install understudy
        run: npm install --global "${UNDERSTUDY:?set this repository variable}"

      # Each scenario that the pull request adds to claims/ is one of its claims.
      - name: Prove
        run: |
          mapfile -d '' claims < <(git diff -z --name-only --diff-filter=A HEAD^1 -- 'claims/*.yaml')
          understudy prove "${claims[@]}" --base HEAD^1 --prepare "$T3_INSTALL" --for "$TIME" --out "$RUNNER_TEMP/proof"

      - name: Post the report
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/proof/report.md" >>"$GITHUB_STEP_SUMMARY"

      # These are made to be shared. The servers' homes beside them are not.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: understudy
          path: |
            ${{ runner.temp }}/proof/report.html
            ${{ runner.temp }}/proof/junit.xml
            ${{ runner.temp }}/proof/result.json
            ${{ runner.temp }}/proof/findings
