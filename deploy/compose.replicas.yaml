# Three replicas on PostgreSQL, published at 127.0.0.1:7411 to 7413:
#   export SOMKIT_TOKEN=$(openssl rand -hex 24) POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   docker compose -f deploy/compose.yaml -f deploy/compose.replicas.yaml up
services:
  somkit:
    deploy: { replicas: 3 }
    environment:
      SOMKIT_DATABASE: postgresql://postgres@catalog/postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    ports: !override ["127.0.0.1:7411-7413:7411"]
    depends_on:
      catalog: { condition: service_healthy }
  catalog:
    image: postgres:15
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["catalog:/var/lib/postgresql/data"]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres], interval: 3s }
    restart: unless-stopped
volumes:
  catalog:
