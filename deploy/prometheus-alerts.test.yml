# Each series turns bad at minute 6. The alerts must then fire one by one, each in its time.
rule_files: [prometheus-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="hookwax"}', values: 1x5 0x40 }
      - { series: 'hookwax_database_up{job="hookwax"}', values: 1x5 0x40 }
      - { series: 'hookwax_disk_low{job="hookwax"}', values: 0x5 1x40 }
      - { series: 'hookwax_shards_owned{job="hookwax"}', values: 256x5 128x40 }
      - { series: 'hookwax_publishes_turned_away_total{job="hookwax"}', values: 0x5 10+10x40 }
      - { series: 'hookwax_oldest_pending_age_seconds{job="hookwax"}', values: 60x5 1000x40 }
      - { series: 'hookwax_dead_letters{job="hookwax"}', values: 0x5 3x40 }
      - { series: 'hookwax_endpoints_failing{job="hookwax"}', values: 0x5 1x40 }
      - { series: 'hookwax_endpoints_disabled{job="hookwax"}', values: 0x5 1x40 }
    promql_expr_test:
      - { eval_time: 6m, expr: 'ALERTS{alertstate="firing"}', exp_samples: [] }
      - eval_time: 7m
        expr: count by (alertname) (ALERTS{alertstate="firing"} unless ALERTS{alertstate="firing"} offset 1m)
        exp_samples:
          - { labels: '{alertname="HookwaxDatabaseDown"}', value: 1 }
          - { labels: '{alertname="HookwaxDiskLow"}', value: 1 }
          - { labels: '{alertname="HookwaxEndpointDisabled"}', value: 1 }
      - eval_time: 8m
        expr: count by (alertname) (ALERTS{alertstate="firing"} unless ALERTS{alertstate="firing"} offset 1m)
        exp_samples:
          - { labels: '{alertname="HookwaxDown"}', value: 1 }
      - eval_time: 11m
        expr: count by (alertname) (ALERTS{alertstate="firing"} unless ALERTS{alertstate="firing"} offset 1m)
        exp_samples:
          - { labels: '{alertname="HookwaxShardsUnowned"}', value: 1 }
          - { labels: '{alertname="HookwaxDeliveriesLate"}', value: 1 }
          - { labels: '{alertname="HookwaxDeadLetters"}', value: 1 }
      - eval_time: 16m
        expr: count by (alertname) (ALERTS{alertstate="firing"} unless ALERTS{alertstate="firing"} offset 1m)
        exp_samples:
          - { labels: '{alertname="HookwaxOverloaded"}', value: 1 }
      - eval_time: 21m
        expr: count by (alertname) (ALERTS{alertstate="firing"} unless ALERTS{alertstate="firing"} offset 1m)
        exp_samples:
          - { labels: '{alertname="HookwaxEndpointFailing"}', value: 1 }
