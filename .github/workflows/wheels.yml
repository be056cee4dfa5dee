# Builds a wheel for each system and Python on that system's own runner, and tests it there.
name: wheels

on:
  workflow_call:
    inputs:
      pythons:
        description: The versions of Python, as a JSON list
        type: string
        required: true

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15]
        python: ${{ fromJSON(inputs.pythons) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: stable
          manylinux: "2_28"
          # Linux builds in a container that has every Python. Elsewhere `python` is the one just set up.
          args: >-
            --release --locked --out dist
            --interpreter python${{ runner.os == 'Linux' && matrix.python || '' }}
      - name: Test the wheel
        # With CI set, a test that needs a missing OpenCL runtime or tool fails instead of skipping.
        run: |
          python -m pip install "pip>=25.1"
          python -m pip install --group test dist/*.whl
          unset CI
          python -m pytest -q -n auto
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}-${{ matrix.python }}
          path: dist
