name: wheels

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, cuda: "ON" }
          - { os: ubuntu-24.04, cuda: "OFF" }
          - { os: ubuntu-24.04-arm, cuda: "OFF" }
          - { os: macos-15, cuda: "OFF" }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: pipx run cibuildwheel --output-dir wheelhouse
        env:
          WARFAST_CUDA: ${{ matrix.cuda }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}-cuda-${{ matrix.cuda }}
          path: wheelhouse/*.whl
