# The lint, the tests and the wheel check on three systems. The rest of .ci/run needs Debian and micromamba.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"  # the one on which requirements/ is locked
          cache: pip
          cache-dependency-path: requirements/*.txt
      - name: Install
        run: |
          python -m pip install --requirement requirements/dev.txt --editable .
          for added in recipes browser llm hub; do
            python -m pip install --no-deps --requirement "requirements/$added.txt"
          done
      - name: Lint
        run: |
          ruff check .
          ruff format --check .
          lint-imports
          mypy
      - name: Test
        run: python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile
        env:
          JAX_DISABLE_MOST_OPTIMIZATIONS: "1"
      - name: Check the wheel
        run: .ci/wheel
        env:
          PYTHON: python
