# A simulated plant, scored and watched on one machine. Every port is published on loopback only.
name: stream-od

x-stream-od: &stream-od
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: on-failure

services:
  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s
      timeout: 20s
      start_period: 60s

  feed:
    <<: *stream-od
    command: [demo-feed, --topic, plant]
    environment:
      STREAM_OD_BROKERS: kafka:19092
    depends_on:
      kafka: {condition: service_healthy}

  # It exits if the feed has not made the topic yet, and is restarted.
  worker:
    <<: *stream-od
    environment:
      STREAM_OD_BROKERS: kafka:19092
      STREAM_OD_TOPIC: plant
      STREAM_OD_KEY: pump
      STREAM_OD_TIME: time
      STREAM_OD_FROM: earliest
      STREAM_OD_WEB_TOKEN: ${STREAM_OD_WEB_TOKEN:?choose a dashboard password of 16 characters or more}
    ports: ["127.0.0.1:8080:8080"]
    stop_grace_period: 45s
    depends_on: [feed]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stream-od.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/stream-od.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/stream-od.json:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
