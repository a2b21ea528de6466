FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package hookwax \
    && install -D --strip target/release/hookwax /out/hookwax \
    && mkdir -m 700 /out/data

FROM node:24-bookworm-slim AS build-n8n-node
WORKDIR /src/n8n
COPY n8n/package.json n8n/package-lock.json ./
RUN npm ci --ignore-scripts
COPY verifiers/node/hookwax.ts /src/verifiers/node/
COPY n8n ./
RUN npm run build

# Copies the node to where n8n looks for community nodes, in n8n's volume, and ends.
FROM busybox:1.37-musl AS n8n-node
COPY --from=build-n8n-node /src/n8n/package.json /n8n-nodes-hookwax/
COPY --from=build-n8n-node /src/n8n/dist /n8n-nodes-hookwax/dist
RUN mkdir -p /home/node/.n8n && chown 1000:1000 /home/node/.n8n
USER 1000:1000
ENV NODES=/home/node/.n8n/nodes/node_modules
CMD ["sh", "-c", "mkdir -p $NODES && rm -rf $NODES/n8n-nodes-hookwax && cp -r /n8n-nodes-hookwax $NODES/"]

FROM busybox:1.37-musl AS busybox

FROM gcr.io/distroless/cc-debian12:nonroot AS hookwax
# Only for the health check.
COPY --from=busybox /bin/busybox /usr/local/bin/wget
COPY --from=build /out/hookwax /usr/local/bin/hookwax
COPY --from=build --chown=65532:65532 --chmod=700 /out/data /data
USER 65532:65532
ENV HOOKWAX_LISTEN=0.0.0.0:8470 HOOKWAX_DATA_DIR=/data
VOLUME /data
EXPOSE 8470
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:8470/readyz"]
ENTRYPOINT ["hookwax"]
CMD ["serve"]
