name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  binaries:
    needs: test
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: |
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 build --release --locked
          test "$(target/release/hookwax --version)" = "hookwax ${GITHUB_REF_NAME#v}"
          test "v$(jq -r .version n8n/package.json)" = "$GITHUB_REF_NAME"
          strip target/release/hookwax
          tar -czf "hookwax-$GITHUB_REF_NAME-linux-$(uname -m).tar.gz" LICENSE -C target/release hookwax
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.runner }}
          path: hookwax-*.tar.gz

  release:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: binary-*
          merge-multiple: true
      - run: |
          sha256sum hookwax-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag \
            --notes "See CHANGELOG.md." hookwax-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}

  image:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: names
        uses: docker/metadata-action@v5
        with:
          images: ghcr.io/${{ github.repository }}
          tags: type=semver,pattern={{version}}
      - uses: docker/build-push-action@v6
        with:
          context: .
          target: hookwax
          push: true
          tags: ${{ steps.names.outputs.tags }}
          labels: ${{ steps.names.outputs.labels }}

  n8n-package:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
    defaults:
      run:
        working-directory: n8n
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      # Provenance needs the package to name the repository that built it. npm's trusted
      # publishing takes this workflow's identity in place of a token.
      - run: |
          npm ci --ignore-scripts
          npm run build
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" \
            repository.directory=n8n
          npm publish --provenance --access public --ignore-scripts
