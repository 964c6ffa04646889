# Runs the hosting suite over real NSXPC, which no other system has.
name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  nsxpc:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make macos-app
      - run: go test -count 1 -v ./fixtures/hosting
        env:
          TASKHOST_TEST_APP: ${{ github.workspace }}/dist/taskhost.app
