# Strands releases weekly, and our packages allow any 1.x. This shows early what a release changes.
name: newest Strands

on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v3
      - name: Run the checks on the newest strands-agents
        shell: bash -el {0}
        run: NEWEST_STRANDS=1 bash .ci/run
