# The leader exports the cluster's figures. Taking the maximum drops its name, so that an alert is the same one under
# the next leader.
groups:
  - name: muster-services
    rules:
      - alert: MusterPullFailing
        expr: max by (stack, service, reason) (muster_service_problem{reason=~"image_.+|registry_.+|pull_.+|disk_full"}) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} cannot get its image: {{ $labels.reason }}"
          description: "`muster why {{ $labels.service }}` has the registry's own words."

      # Quick crashes come in a row. Slower ones show as a failure whose time keeps changing.
      - alert: MusterCrashLoop
        expr: |
          max by (stack, service) (muster_service_consecutive_failures) >= 3
          or
          max by (stack, service) (
            changes(muster_service_problem_timestamp_seconds{reason=~"exited|out_of_memory|unhealthy"}[15m])
            and time() - muster_service_problem_timestamp_seconds < 300
          ) >= 3
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.service }} keeps failing"
          description: "`muster why {{ $labels.service }}` has the exit code and the last lines of output."

      # Replicas that wait for a node in maintenance are left to MusterMaintenanceOverdue.
      - alert: MusterReplicasMissing
        expr: |
          max by (stack, service) (
            muster_service_replicas_wanted - muster_service_replicas_running - muster_service_replicas_completed
          ) > (
            max by (stack, service) (muster_tasks{reason="maintenance"})
            or 0 * max by (stack, service) (muster_service_replicas_wanted)
          )
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service }} lacks {{ $value }} of its replicas"
          description: "`muster ps {{ $labels.service }}` says what each task waits for."

      # The reaper soon kills a stuck task, so this goes by when that last happened.
      - alert: MusterTaskStuck
        expr: time() - max by (stack, service) (muster_service_problem_timestamp_seconds{reason="stuck"}) < 600
        labels: { severity: warning }
        annotations:
          summary: "A task of {{ $labels.service }} was stuck"
          description: "`muster why {{ $labels.service }}` says in which state, and on which node."

      # By the fullest task, since the kernel kills one task however little the others use.
      - alert: MusterMemoryNearLimit
        expr: max by (stack, service) (muster_service_memory_highest_ratio) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A task of {{ $labels.service }} uses {{ $value | humanizePercentage }} of its memory limit"
          description: "`muster stats {{ $labels.service }}` says which."

      - alert: MusterRolloutPaused
        expr: max by (stack, service) (muster_service_rollout_state{state="paused"}) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The update of {{ $labels.service }} has paused"
          description: "Deploy a corrected file, or run `muster rollback {{ $labels.service }}`."

  - name: muster-cluster
    rules:
      - alert: MusterNodeLost
        expr: |
          max by (node) (muster_node_up) == 0
          unless on (node) (muster_node_maintenance == 1 and muster_node_tasks == 0)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Node {{ $labels.node }} is silent"
          description: "If it is gone for good, run `muster node rm {{ $labels.node }}`."

      - alert: MusterMaintenanceOverdue
        expr: max by (node) (muster_node_maintenance) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "Node {{ $labels.node }} has been in maintenance for an hour"
          description: "Tasks may be waiting. Reboot it, or run `muster node maintenance --end {{ $labels.node }}`."

      - alert: MusterTrafficNotEncrypted
        expr: max by (node) (muster_node_unencrypted) == 1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "Node {{ $labels.node }} sends containers' traffic in plain text"
          description: "`muster node ls` says why."

      - alert: MusterEngineDown
        expr: |
          max by (node) (muster_node_ready) == 0 and max by (node) (muster_node_up) == 1
          unless on (node) (muster_node_maintenance == 1 and muster_node_tasks == 0)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The engine of node {{ $labels.node }} does not answer"
          description: "`muster node ls` has the error."

      - alert: MusterQuorumLost
        expr: max(muster_ledger_quorum) == 0 or absent(muster_ledger_quorum)
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "No manager has a quorum"
          description: "Containers carry on, but nothing can change or move. Bring back a majority of the managers."

      - alert: MusterManagerMissing
        expr: |
          (sum(muster_ledger_quorum) > 0) < max(muster_ledger_members) - (
            count(
              max by (node) (muster_node_info{role="manager"})
              and on (node) (muster_node_maintenance == 1 and muster_node_up == 0)
            ) or vector(0)
          )
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Only {{ $value }} of the managers are scraped and in touch"
          description: "`muster node ls` shows which are away. If none is, give each a --metrics-address that Prometheus can reach."

      - alert: MusterControllerMissing
        expr: |
          (
            label_replace(vector(1), "role", "scheduler", "", "") or label_replace(vector(1), "role", "reaper", "", "")
          )
          unless on (role) muster_controller_active == 1
          and on () max(muster_ledger_leader) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.role }} acts"
          description: "Start `muster {{ $labels.role }}`, or read its log."

      - alert: MusterPoolFilling
        expr: max by (kind, pool) (muster_pool_used / muster_pool_size) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the {{ $labels.kind }} of {{ $labels.pool }} are taken"
          description: "When none is left, new tasks wait and new networks or ports are refused."

      - alert: MusterWebhookFailing
        expr: max by (webhook) (muster_webhook_failing) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The webhook {{ $labels.webhook }} takes no notifications"
          description: "`muster webhook ls` says why."

      - alert: MusterBackupOverdue
        expr: max(muster_backup_overdue) == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A scheduled backup is overdue"
          description: "`muster backup status` says why."
