FROM node:24-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
# Without --omit=optional, the test runner stays as an optional peer of better-auth.
RUN npm run build \
    && npm prune --omit=dev --omit=optional --ignore-scripts

FROM node:24-bookworm-slim
# tini reaps what the servers leave behind. The rest is for the servers themselves.
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates git python3 tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=astral/uv:0.13.7 /uv /uvx /usr/local/bin/

COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY package.json LICENSE /app/
COPY db /app/db
COPY examples /app/examples
COPY scripts/docker-entrypoint.sh scripts/check-health.js /app/scripts/
RUN chmod -R a+rX /app/package.json /app/db /app/examples /app/scripts \
    && ln -s /app/dist/main.js /usr/local/bin/gatehouse \
    && install -d -o node -g node /data

# Servers inherit HOME, so the caches of npx and uvx land on the volume too.
ENV GATEHOUSE_CONFIG=/data/gatehouse.json \
    GATEHOUSE_DATA_DIR=/data/state \
    GATEHOUSE_HOST=0.0.0.0 \
    GATEHOUSE_PORT=8414 \
    HOME=/data/home
# The image's "node" user, by number so that an orchestrator can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 8414
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["node", "/app/scripts/check-health.js"]
ENTRYPOINT ["tini", "--", "sh", "/app/scripts/docker-entrypoint.sh"]
CMD ["serve"]
