# Three replicas on PostgreSQL, behind Caddy. See docs/guides/replicas.md.
name: gatehouse-replicas

services:
  gatehouse:
    build: ../..
    restart: unless-stopped
    # Calls in flight get 30 s to finish.
    stop_grace_period: 40s
    deploy:
      replicas: 3
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      GATEHOUSE_CONFIG: /etc/gatehouse/gatehouse.json
      GATEHOUSE_PUBLIC_URL: https://${DOMAIN:?set DOMAIN in .env, as in DOMAIN=mcp.example.com}
      GATEHOUSE_TRUSTED_PROXIES: 172.28.85.0/24
      GATEHOUSE_SECRET: ${GATEHOUSE_SECRET:?set GATEHOUSE_SECRET in .env, from openssl rand -hex 32}
      GATEHOUSE_DATABASE_URL: postgres://gatehouse:${POSTGRES_PASSWORD}@postgres/gatehouse
    volumes:
      # A folder, since a mounted file misses the saves of editors that replace it.
      - ./config:/etc/gatehouse:ro
    networks: [front, store]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gatehouse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env, from openssl rand -hex 32}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gatehouse]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [store]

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
    networks: [front]

networks:
  front:
    ipam:
      config:
        - subnet: 172.28.85.0/24
  store:
    internal: true

volumes:
  postgres:
  caddy:
