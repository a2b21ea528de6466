# Hookwax, and n8n with the Hookwax node installed. See docs/n8n.md.
name: hookwax

services:
  hookwax:
    build: .
    restart: unless-stopped
    # Time to finish the deliveries that are under way.
    stop_grace_period: 20s
    environment:
      HOOKWAX_API_KEY: ${HOOKWAX_API_KEY:?copy .env.example to .env and set a key}
      # n8n's pinned address: the one private address that webhooks may go to.
      HOOKWAX_ALLOW_NETWORK: 172.29.84.10/32
    ports:
      - 127.0.0.1:8470:8470
    volumes:
      - hookwax:/data

  n8n-node:
    build:
      context: .
      target: n8n-node
    network_mode: none
    volumes:
      - n8n:/home/node/.n8n

  n8n:
    image: n8nio/n8n:2.40.7
    restart: unless-stopped
    depends_on:
      hookwax:
        condition: service_healthy
      n8n-node:
        condition: service_completed_successfully
    environment:
      # The trigger gives this address to Hookwax. Before n8n renamed it, this was WEBHOOK_URL.
      N8N_WEBHOOK_URL: ${N8N_WEBHOOK_URL:-http://n8n:5678/}
      N8N_EDITOR_BASE_URL: http://localhost:5678/
    ports:
      - 127.0.0.1:5678:5678
    volumes:
      - n8n:/home/node/.n8n
    networks:
      default:
        ipv4_address: 172.29.84.10

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.84.0/24
          # Other containers get addresses from here, so none can take n8n's.
          ip_range: 172.29.84.128/25

volumes:
  hookwax:
  n8n:
