# The scaled-out pipeline on one machine. See docs/scaling-out.md.

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-f1stream: &f1stream
  <<: *service
  build: .
  user: "1000:1000"
  volumes: ["home:/data"]
  stop_grace_period: 1m  # a sink finishes the write in hand
  depends_on:
    kafka: {condition: service_healthy}
    minio: {condition: service_healthy}
  environment:
    F1STREAM_HOME: /data
    F1STREAM_BUS: kafka://kafka:19092
    F1STREAM_ARCHIVE: s3://f1stream/archive
    F1STREAM_BIND: 0.0.0.0  # of the container; only `ports` reach it from outside
    F1STREAM_METRICS_PORT: "9464"
    F1STREAM_LOG_FORMAT: json
    F1STREAM_API_URL: ${F1STREAM_API_URL:-}
    F1STREAM_API_RATE: ${F1STREAM_API_RATE:-}
    F1STREAM_API_USERNAME: ${F1STREAM_API_USERNAME:-}
    F1STREAM_API_PASSWORD: ${F1STREAM_API_PASSWORD:-}
    AWS_ENDPOINT_URL: http://minio:9000
    AWS_ACCESS_KEY_ID: ${MINIO_ROOT_USER:-f1stream}
    AWS_SECRET_ACCESS_KEY: ${MINIO_ROOT_PASSWORD:?put a password of 8 or more characters in .env}
    AWS_DEFAULT_REGION: us-east-1
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/health')"]
    interval: 15s
    timeout: 10s
    start_period: 30s

services:
  kafka:
    <<: *service
    image: ${KAFKA_IMAGE:-apache/kafka:4.1.1}
    user: appuser
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    stop_grace_period: 1m
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 5s
      start_period: 1m

  minio:
    <<: *service
    # MinIO has withdrawn its own images. This fork takes the same command and variables.
    image: ${MINIO_IMAGE:-pgsty/silo:latest}
    user: "1000:1000"
    command: [server, --address, ":9000", --certs-dir, /data/.certs, /data]
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/data"]
    depends_on:
      minio-volume: {condition: service_completed_successfully}
    environment:
      MINIO_ROOT_USER: ${MINIO_ROOT_USER:-f1stream}
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?put a password of 8 or more characters in .env}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9000/minio/health/cluster"]
      interval: 5s
      start_period: 30s

  # Mounts MinIO's volume first, and so hands it to user 1000 without anything running as root.
  minio-volume:
    build: .
    user: "1000:1000"
    entrypoint: [touch, /data/.owned]
    volumes: ["minio:/data"]
    restart: "no"

  archive-sink:
    <<: *f1stream
    command: [sink, archive]

  warehouse-sink:
    <<: *f1stream
    command: [sink, warehouse]

  schedule:
    <<: *f1stream
    command: [schedule]

  live:
    <<: *f1stream
    command: [live, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]

volumes:
  home:
  kafka:
  minio:
