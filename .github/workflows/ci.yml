# Tests every push and pull request. A tag such as v1.2.3 that passes is published: see
# docs/internals/releasing.md.
name: CI

on:
  push:
    branches: ["**"]
    tags: ["v*"]
  pull_request:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.ref_type != 'tag' }}

defaults:
  run:
    shell: bash # Naming it turns on pipefail.

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Get Gateway API's definitions for the cluster tests
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: kubernetes-sigs/gateway-api
          ref: 8bb74df00e56ec8f944d48c25e6c1c9c2f6848e3 # v1.6.1
          sparse-checkout: config/crd/standard
          path: build/gateway-api
          persist-credentials: false
      # ./dev gets the linters that Ubuntu lacks, and the test cluster's programs, with it.
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          micromamba-version: 2.0.6-0
          init-shell: none
          post-cleanup: none
      # Only root can start the test cluster. sudo would drop micromamba from the PATH.
      - name: Run all checks
        run: sudo env "PATH=$PATH" "GATEWAY_API_CRDS=$PWD/build/gateway-api/config/crd/standard" .ci/run

  # Fails a wrong tag at once, while the tests still run.
  version:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      version: ${{ steps.check.outputs.version }}
      image: ${{ steps.check.outputs.image }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check the tag and the registry
        id: check
        env:
          REGISTRY: ${{ vars.REGISTRY }}
        run: |
          fail() { echo "::error::$*"; exit 1; }
          version=${GITHUB_REF_NAME#v}
          expect() { [[ $2 == "$version" ]] || fail "the tag is $GITHUB_REF_NAME, but $1 is '$2'"; }
          expect "the version in CMakeLists.txt" "$(sed -n 's/^project(rouse VERSION \([0-9.]*\) .*/\1/p' CMakeLists.txt)"
          expect "version in Chart.yaml" "$(sed -n 's/^version: //p' deploy/chart/Chart.yaml)"
          expect "appVersion in Chart.yaml" "$(sed -n 's/^appVersion: //p' deploy/chart/Chart.yaml)"
          [[ $REGISTRY =~ ^[a-z0-9-]+(\.[a-z0-9-]+)+$ ]] ||
            fail "set the repository variable REGISTRY to the host name of GitHub's container registry"
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "image=$REGISTRY/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

  # This job runs the repository's code and can publish nothing. The jobs that publish run none of it.
  build:
    needs: [test, version]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    env:
      VERSION: ${{ needs.version.outputs.version }}
      IMAGE: ${{ needs.version.outputs.image }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: mkdir "$RUNNER_TEMP/dist"
      - name: Build the image
        run: |
          docker build --tag "$IMAGE:$VERSION" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.version=$VERSION" .
          docker run --rm "$IMAGE:$VERSION" --version
          docker save --output "$RUNNER_TEMP/dist/image.tar" "$IMAGE:$VERSION"
      # A package depends on the libraries of the system that built it.
      - name: Build the package on Debian 12, and install it on another
        run: |
          docker run --rm --volume "$PWD:/src" debian:12-slim /src/dev package
          cp build/package/rouse_*.deb "$RUNNER_TEMP/dist"
          docker run --rm --volume "$RUNNER_TEMP/dist:/dist:ro" --env DEBIAN_FRONTEND=noninteractive debian:12-slim \
            sh -c 'apt-get -qq update && apt-get -qq install /dist/rouse_*.deb && rouse --version'
      - name: Pack the chart, with the image as its default
        run: |
          sed -i "/^image:/,/^[^ ]/s|^  repository: .*|  repository: $IMAGE|" deploy/chart/values.yaml
          helm package deploy/chart --destination "$RUNNER_TEMP/dist"
          helm template rouse "$RUNNER_TEMP/dist/rouse-$VERSION.tgz" | grep -F "image: \"$IMAGE:$VERSION\""
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: ${{ runner.temp }}/dist
          if-no-files-found: error
          overwrite: true
          retention-days: 7

  push:
    needs: [version, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      packages: write
    env:
      VERSION: ${{ needs.version.outputs.version }}
      IMAGE: ${{ needs.version.outputs.image }}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
      - name: Push the image, and then the chart that names it
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker load --input image.tar
          docker push "$IMAGE:$VERSION"
          helm push "rouse-$VERSION.tgz" "oci://$IMAGE/charts"

  release:
    needs: [version, push]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      VERSION: ${{ needs.version.outputs.version }}
      IMAGE: ${{ needs.version.outputs.image }}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
      - name: Publish the package in a GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum rouse_*.deb rouse-*.tgz >SHA256SUMS
          cat >notes.md <<NOTES
          Read the [changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/v$VERSION/CHANGELOG.md) before you upgrade.

          - Image: \`$IMAGE:$VERSION\`
          - Chart: \`oci://$IMAGE/charts/rouse\`, version $VERSION
          - The package below is for Debian 12.
          NOTES
          gh release create "v$VERSION" --repo "$GITHUB_REPOSITORY" --verify-tag --title "rouse $VERSION" \
            --notes-file notes.md rouse_*.deb rouse-*.tgz SHA256SUMS
