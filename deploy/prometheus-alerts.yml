# Prometheus alert rules. They expect one scrape job, named hookwax, that covers every node.
# Each node reports the whole database's backlog, so those gauges are taken with max, not sum.
groups:
  - name: hookwax
    rules:
      - alert: HookwaxDown
        expr: absent(up{job="hookwax"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No Hookwax node answers Prometheus
          description: Publishers are probably refused. Accepted events are safe, and go out after a restart.
      - alert: HookwaxDatabaseDown
        expr: hookwax_database_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A node cannot reach its database
          description: It answers publishers with 503. Its log has the database's own error.
      - alert: HookwaxDiskLow
        expr: hookwax_disk_low == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: New events are refused for lack of disk
          description: Add space, shorten --retention, or discard dead letters. Delivery goes on.
      - alert: HookwaxShardsUnowned
        expr: sum by (job) (hookwax_shards_owned) < 256
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Some endpoints have no node that sends to them
          description: See `hookwax node list`. A live node that Prometheus does not scrape also causes this.
      - alert: HookwaxOverloaded
        expr: rate(hookwax_publishes_turned_away_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Publishers keep getting 503
          description: Events come faster than the disk takes them, or the disk is nearly full.
      - alert: HookwaxDeliveriesLate
        expr: max by (job) (hookwax_oldest_pending_age_seconds) > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A delivery has been pending for over 15 minutes
          description: See `hookwax delivery list --status pending`. A paused endpoint counts too.
      - alert: HookwaxDeadLetters
        expr: max by (job) (hookwax_dead_letters) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Dead letters wait for a decision
          description: See `hookwax dead list`, then replay or discard them.
      - alert: HookwaxEndpointFailing
        expr: max by (job) (hookwax_endpoints_failing) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An endpoint's breaker has been open for 15 minutes
          description: Its events wait, and go out when it recovers. See `hookwax endpoint list`.
      - alert: HookwaxEndpointDisabled
        expr: max by (job) (hookwax_endpoints_disabled) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: An endpoint was disabled, and its events pile up
          description: See `hookwax endpoint list`, then resume or delete it.
