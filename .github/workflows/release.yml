# Builds and tests the wheels and the source package, and attaches them to a draft of the tag's release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    uses: ./.github/workflows/wheels.yml
    with:
      pythons: '["3.11", "3.12", "3.13", "3.14"]'

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - name: Install it, and run the demo
        run: |
          rustup update stable
          python -m pip install dist/*.tar.gz
          python examples/demo.py
      - name: Check that the tag is the package's version
        if: github.ref_type == 'tag'
        run: test "anyjit ${GITHUB_REF_NAME#v}" = "$(anyjit --version)"
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: [wheels, source]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
