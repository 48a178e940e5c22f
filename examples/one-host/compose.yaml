# One gateway on SQLite, behind Caddy, which obtains the certificate. See docs/guides/docker.md.
name: gatehouse

services:
  gatehouse:
    build: ../..
    restart: unless-stopped
    # Calls in flight get 30 s to finish.
    stop_grace_period: 40s
    environment:
      GATEHOUSE_PUBLIC_URL: https://${DOMAIN:?set DOMAIN in .env, as in DOMAIN=mcp.example.com}
      GATEHOUSE_TRUSTED_PROXIES: 172.28.84.0/24
    volumes:
      - gatehouse:/data

  caddy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN}
    ports:
      - 80:80
      - 443:443
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data

networks:
  default:
    ipam:
      config:
        - subnet: 172.28.84.0/24

volumes:
  gatehouse:
  caddy:
