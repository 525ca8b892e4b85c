name: CI

on:
  push:
    branches: [main]
  pull_request:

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
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      PYTHONUTF8: "1" # for pytest alone: the commands that it runs get a cleared environment
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade tests install the earlier releases
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements.lock
      - name: Allow the mount namespaces that the full-disk tests need
        if: runner.os == 'Linux'
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: python -m pip install -r requirements.lock
      - run: python -m pip install --no-deps -e .
      - run: python -m mypy
      - run: python -m pytest -q -n auto -rs
      - run: python -m pytest -q -m install

  lint-browser-and-hosts:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the upgrade tests install the earlier releases
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: | # the wheel is tried on both, and the last is the default
            3.15
            3.11
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Allow the network namespaces that hosts run in
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make lint test-browser test-hosts
