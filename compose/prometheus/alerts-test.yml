# promtool test rules alerts-test.yml
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a pull that keeps failing is one alert, through a change of leader
    interval: 1m
    input_series:
      - { series: 'muster_service_problem{stack="shop", service="shop_web", reason="image_not_found", instance="m1"}', values: "1 1 stale" }
      - { series: 'muster_service_problem{stack="shop", service="shop_web", reason="image_not_found", instance="m2"}', values: "_ _ 1 1 1 0x4" }
      - { series: 'muster_service_problem{stack="shop", service="shop_db", reason="exited"}', values: "1x9" }
    alert_rule_test:
      - { eval_time: 1m, alertname: MusterPullFailing }
      - eval_time: 3m
        alertname: MusterPullFailing
        exp_alerts:
          - exp_labels: { severity: warning, stack: shop, service: shop_web, reason: image_not_found }
            exp_annotations:
              summary: "shop_web cannot get its image: image_not_found"
              description: "`muster why shop_web` has the registry's own words."
      - { eval_time: 6m, alertname: MusterPullFailing }

  - name: quick crashes are a loop, and one crash is not
    interval: 1m
    input_series:
      - { series: 'muster_service_consecutive_failures{stack="shop", service="shop_web"}', values: "1 3 5 6 0" }
      - { series: 'muster_service_consecutive_failures{stack="shop", service="shop_db"}', values: "1x4" }
    alert_rule_test:
      - { eval_time: 1m, alertname: MusterCrashLoop }
      - eval_time: 3m
        alertname: MusterCrashLoop
        exp_alerts:
          - exp_labels: { severity: warning, stack: shop, service: shop_web }
            exp_annotations:
              summary: "shop_web keeps failing"
              description: "`muster why shop_web` has the exit code and the last lines of output."
      - { eval_time: 4m, alertname: MusterCrashLoop }

  - name: a crash every two minutes is a loop until it stops
    interval: 1m
    input_series:
      - { series: 'muster_service_problem_timestamp_seconds{stack="shop", service="shop_web", reason="out_of_memory"}', values: "0 0 120 120 240 240 360x10" }
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterCrashLoop }
      - eval_time: 8m
        alertname: MusterCrashLoop
        exp_alerts:
          - exp_labels: { severity: warning, stack: shop, service: shop_web }
            exp_annotations:
              summary: "shop_web keeps failing"
              description: "`muster why shop_web` has the exit code and the last lines of output."
      - { eval_time: 12m, alertname: MusterCrashLoop }

  - name: memory that stays near its limit is one alert through a change of leader, and a peak is none
    interval: 1m
    input_series:
      - { series: 'muster_service_memory_highest_ratio{stack="shop", service="shop_web", instance="m1"}', values: "0.95 0.95 stale" }
      - { series: 'muster_service_memory_highest_ratio{stack="shop", service="shop_web", instance="m2"}', values: "_ _ 0.95x4 0.5" }
      - { series: 'muster_service_memory_highest_ratio{stack="shop", service="shop_db"}', values: "0.5 0.99 0.99 0.5x4" }
    alert_rule_test:
      - { eval_time: 4m, alertname: MusterMemoryNearLimit }
      - eval_time: 6m
        alertname: MusterMemoryNearLimit
        exp_alerts:
          - exp_labels: { severity: warning, stack: shop, service: shop_web }
            exp_annotations:
              summary: "A task of shop_web uses 95% of its memory limit"
              description: "`muster stats shop_web` says which."
      - { eval_time: 7m, alertname: MusterMemoryNearLimit }

  - name: replicas are missing, but not those of a job that has completed
    interval: 1m
    input_series:
      - { series: 'muster_service_replicas_wanted{stack="shop", service="shop_web"}', values: "3x9" }
      - { series: 'muster_service_replicas_running{stack="shop", service="shop_web"}', values: "1x7 3 3" }
      - { series: 'muster_service_replicas_completed{stack="shop", service="shop_web"}', values: "0x9" }
      - { series: 'muster_service_replicas_wanted{stack="shop", service="shop_db"}', values: "1x9" }
      - { series: 'muster_service_replicas_running{stack="shop", service="shop_db"}', values: "0x9" }
      - { series: 'muster_service_replicas_completed{stack="shop", service="shop_db"}', values: "1x9" }
    alert_rule_test:
      - { eval_time: 4m, alertname: MusterReplicasMissing }
      - eval_time: 6m
        alertname: MusterReplicasMissing
        exp_alerts:
          - exp_labels: { severity: critical, stack: shop, service: shop_web }
            exp_annotations:
              summary: "shop_web lacks 2 of its replicas"
              description: "`muster ps shop_web` says what each task waits for."
      - { eval_time: 9m, alertname: MusterReplicasMissing }

  - name: a stuck task is told of for ten minutes
    interval: 1m
    input_series:
      - { series: 'muster_service_problem_timestamp_seconds{stack="shop", service="shop_web", reason="stuck"}', values: "_ _ 120x12" }
    alert_rule_test:
      - { eval_time: 1m, alertname: MusterTaskStuck }
      - eval_time: 3m
        alertname: MusterTaskStuck
        exp_alerts:
          - exp_labels: { severity: warning, stack: shop, service: shop_web }
            exp_annotations:
              summary: "A task of shop_web was stuck"
              description: "`muster why shop_web` says in which state, and on which node."
      - { eval_time: 13m, alertname: MusterTaskStuck }

  - name: a rollout pauses
    interval: 1m
    input_series:
      - { series: 'muster_service_rollout_state{stack="shop", service="shop_web", state="paused"}', values: "0 1 1 1 0" }
    alert_rule_test:
      - eval_time: 3m
        alertname: MusterRolloutPaused
        exp_alerts:
          - exp_labels: { severity: warning, stack: shop, service: shop_web }
            exp_annotations:
              summary: "The update of shop_web has paused"
              description: "Deploy a corrected file, or run `muster rollback shop_web`."
      - { eval_time: 4m, alertname: MusterRolloutPaused }

  - name: a silent node and a dead engine are told apart
    interval: 1m
    input_series:
      - { series: 'muster_node_up{node="a"}', values: "1 0 0 0 1" }
      - { series: 'muster_node_ready{node="a"}', values: "1 0 0 0 1" }
      - { series: 'muster_node_up{node="b"}', values: "1x4" }
      - { series: 'muster_node_ready{node="b"}', values: "1 0 0 0 1" }
    alert_rule_test:
      - { eval_time: 1m, alertname: MusterNodeLost }
      - eval_time: 3m
        alertname: MusterNodeLost
        exp_alerts:
          - exp_labels: { severity: critical, node: a }
            exp_annotations:
              summary: "Node a is silent"
              description: "If it is gone for good, run `muster node rm a`."
      - eval_time: 3m
        alertname: MusterEngineDown
        exp_alerts:
          - exp_labels: { severity: critical, node: b }
            exp_annotations:
              summary: "The engine of node b does not answer"
              description: "`muster node ls` has the error."
      - { eval_time: 4m, alertname: MusterNodeLost }

  - name: a manager in maintenance and its stopped replicas alert only once it is overdue
    interval: 1m
    input_series:
      - { series: 'muster_node_up{node="a"}', values: "0x70" }
      - { series: 'muster_node_tasks{node="a"}', values: "0x70" }
      - { series: 'muster_node_maintenance{node="a"}', values: "1x70" }
      - { series: 'muster_node_info{node="a", role="manager"}', values: "1x70" }
      - { series: 'muster_ledger_quorum{instance="m1"}', values: "1x70" }
      - { series: 'muster_ledger_quorum{instance="m2"}', values: "1x70" }
      - { series: 'muster_ledger_members{instance="m1"}', values: "3x70" }
      - { series: 'muster_service_replicas_wanted{stack="shop", service="shop_db"}', values: "2x70" }
      - { series: 'muster_service_replicas_running{stack="shop", service="shop_db"}', values: "1x20 0x49" }
      - { series: 'muster_service_replicas_completed{stack="shop", service="shop_db"}', values: "0x70" }
      - { series: 'muster_tasks{stack="shop", service="shop_db", state="pending", reason="maintenance"}', values: "1x70" }
    alert_rule_test:
      - { eval_time: 20m, alertname: MusterNodeLost }
      - { eval_time: 20m, alertname: MusterManagerMissing }
      - { eval_time: 20m, alertname: MusterReplicasMissing }
      - { eval_time: 20m, alertname: MusterMaintenanceOverdue }
      - eval_time: 30m
        alertname: MusterReplicasMissing
        exp_alerts:
          - exp_labels: { severity: critical, stack: shop, service: shop_db }
            exp_annotations:
              summary: "shop_db lacks 2 of its replicas"
              description: "`muster ps shop_db` says what each task waits for."
      - eval_time: 61m
        alertname: MusterMaintenanceOverdue
        exp_alerts:
          - exp_labels: { severity: warning, node: a }
            exp_annotations:
              summary: "Node a has been in maintenance for an hour"
              description: "Tasks may be waiting. Reboot it, or run `muster node maintenance --end a`."

  - name: plain text alerts only when it outlasts an upgrade
    interval: 1m
    input_series:
      - { series: 'muster_node_unencrypted{node="a"}', values: "1x12" }
      - { series: 'muster_node_unencrypted{node="b"}', values: "1x5 0x6" }
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterTrafficNotEncrypted }
      - eval_time: 11m
        alertname: MusterTrafficNotEncrypted
        exp_alerts:
          - exp_labels: { severity: critical, node: a }
            exp_annotations:
              summary: "Node a sends containers' traffic in plain text"
              description: "`muster node ls` says why."

  - name: one manager away is a warning, and two are a lost quorum
    interval: 1m
    input_series:
      - { series: 'muster_ledger_quorum{instance="m1"}', values: "1x7 0 0" }
      - { series: 'muster_ledger_quorum{instance="m2"}', values: "1x7 stale" }
      - { series: 'muster_ledger_quorum{instance="m3"}', values: "1 0x8" }
      - { series: 'muster_ledger_members{instance="m1"}', values: "3x9" }
    alert_rule_test:
      - { eval_time: 7m, alertname: MusterQuorumLost }
      - eval_time: 7m
        alertname: MusterManagerMissing
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Only 2 of the managers are scraped and in touch"
              description: "`muster node ls` shows which are away. If none is, give each a --metrics-address that Prometheus can reach."
      - eval_time: 9m
        alertname: MusterQuorumLost
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No manager has a quorum"
              description: "Containers carry on, but nothing can change or move. Bring back a majority of the managers."
      - { eval_time: 9m, alertname: MusterManagerMissing }

  - name: with no manager to scrape, the quorum is lost and no controller is missed
    interval: 1m
    input_series:
      - { series: 'muster_ledger_quorum', values: "1 stale" }
    alert_rule_test:
      - eval_time: 3m
        alertname: MusterQuorumLost
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No manager has a quorum"
              description: "Containers carry on, but nothing can change or move. Bring back a majority of the managers."
      - { eval_time: 3m, alertname: MusterControllerMissing }

  - name: a standby is no reaper
    interval: 1m
    input_series:
      - { series: 'muster_ledger_leader', values: "1x4" }
      - { series: 'muster_controller_active{role="scheduler"}', values: "1x4" }
      - { series: 'muster_controller_active{role="reaper"}', values: "1 0 0 0 1" }
    alert_rule_test:
      - eval_time: 3m
        alertname: MusterControllerMissing
        exp_alerts:
          - exp_labels: { severity: critical, role: reaper }
            exp_annotations:
              summary: "No reaper acts"
              description: "Start `muster reaper`, or read its log."
      - { eval_time: 4m, alertname: MusterControllerMissing }

  - name: a follower that alone is scraped misses no controller
    interval: 1m
    input_series:
      - { series: 'muster_ledger_quorum', values: "1x4" }
      - { series: 'muster_ledger_leader', values: "0x4" }
      - { series: 'muster_controller_active{role="scheduler"}', values: "0x4" }
      - { series: 'muster_controller_active{role="reaper"}', values: "0x4" }
    alert_rule_test:
      - { eval_time: 3m, alertname: MusterControllerMissing }

  - name: a pool fills
    interval: 1m
    input_series:
      - { series: 'muster_pool_used{kind="addresses", pool="shop_default"}', values: "8 9x7" }
      - { series: 'muster_pool_size{kind="addresses", pool="shop_default"}', values: "10x8" }
    alert_rule_test:
      - { eval_time: 5m, alertname: MusterPoolFilling }
      - eval_time: 7m
        alertname: MusterPoolFilling
        exp_alerts:
          - exp_labels: { severity: warning, kind: addresses, pool: shop_default }
            exp_annotations:
              summary: "90% of the addresses of shop_default are taken"
              description: "When none is left, new tasks wait and new networks or ports are refused."

  - name: a webhook fails until it takes a message
    interval: 1m
    input_series:
      - { series: 'muster_webhook_failing{webhook="ops"}', values: "0 1x6 0" }
    alert_rule_test:
      - { eval_time: 3m, alertname: MusterWebhookFailing }
      - eval_time: 7m
        alertname: MusterWebhookFailing
        exp_alerts:
          - exp_labels: { severity: warning, webhook: ops }
            exp_annotations:
              summary: "The webhook ops takes no notifications"
              description: "`muster webhook ls` says why."
      - { eval_time: 8m, alertname: MusterWebhookFailing }

  - name: a backup is overdue until one succeeds
    interval: 1m
    input_series:
      - { series: 'muster_backup_overdue', values: "0 1x3 0" }
    alert_rule_test:
      - { eval_time: 1m, alertname: MusterBackupOverdue }
      - eval_time: 3m
        alertname: MusterBackupOverdue
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "A scheduled backup is overdue"
              description: "`muster backup status` says why."
      - { eval_time: 5m, alertname: MusterBackupOverdue }
