# PostgreSQL and three Hookwax nodes, on ports 8470 to 8472. See docs/postgresql.md.
name: hookwax-cluster

x-node: &node
  build: ..
  restart: unless-stopped
  # Time to finish the deliveries that are under way, and to hand over.
  stop_grace_period: 45s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    HOOKWAX_DATABASE_URL: postgres://hookwax:${POSTGRES_PASSWORD:?}@postgres/hookwax
    HOOKWAX_MASTER_KEY: ${HOOKWAX_MASTER_KEY:?make one with openssl rand -base64 32, and keep it}
    HOOKWAX_API_KEY: ${HOOKWAX_API_KEY:?make one with openssl rand -hex 32}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    command: postgres -c shared_buffers=1GB -c max_wal_size=8GB -c autovacuum_naptime=10s
    shm_size: 256mb
    environment:
      POSTGRES_USER: hookwax
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    healthcheck:
      # Over TCP, which the image opens only once it has made the database.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hookwax]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data

  node1:
    <<: *node
    ports:
      - 127.0.0.1:8470:8470

  node2:
    <<: *node
    ports:
      - 127.0.0.1:8471:8470

  node3:
    <<: *node
    ports:
      - 127.0.0.1:8472:8470

volumes:
  postgres:
