package dev.muster.rest;

import static dev.muster.rest.AllowedRoles.ADMIN;
import static dev.muster.rest.AllowedRoles.ANY_USER;
import static dev.muster.rest.AllowedRoles.DEPLOYER;
import static dev.muster.rest.AllowedRoles.READ_ONLY;
import static dev.muster.rest.LeaderRequirement.CHANGE;
import static dev.muster.rest.LeaderRequirement.READ;
import static dev.muster.rest.LeaderRequirement.WATCH;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.Descriptors.ServiceDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.MusterProto;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;

/**
 * Declares every call of the API: its rpc, its REST route, the roles that may make it, and what it
 * needs of the leader. The gateway serves no call that is missing here. A name in braces is a field
 * of the rpc's request.
 *
 * <p>These are not options in the .proto file, because the command line would then parse protobuf's
 * own descriptors at each start.
 */
public enum ApiRoute {
  GET_CLUSTER("GetCluster", "GET", "/v1/cluster", ANY_USER, READ),
  GET_OVERVIEW("GetOverview", "GET", "/v1/overview", ANY_USER, READ),
  WATCH_CLUSTER("WatchCluster", "GET", "/v1/watch", ANY_USER, READ),
  LIST_STACKS("ListStacks", "GET", "/v1/stacks", ANY_USER, READ),
  LIST_NODES("ListNodes", "GET", "/v1/nodes", ANY_USER, READ),
  LIST_EVENTS("ListEvents", "GET", "/v1/recent-events", ANY_USER, READ),
  CREATE_BACKUP("CreateBackup", "POST", "/v1/backups", ADMIN, CHANGE),
  SET_BACKUP_SCHEDULE("SetBackupSchedule", "PUT", "/v1/backup-schedule", ADMIN, CHANGE),
  GET_BACKUP_SCHEDULE("GetBackupSchedule", "GET", "/v1/backup-schedule", READ_ONLY, READ),
  REMOVE_BACKUP_SCHEDULE("RemoveBackupSchedule", "DELETE", "/v1/backup-schedule", ADMIN, CHANGE),
  DEPLOY("Deploy", "POST", "/v1/stacks/{stack}/deploy", DEPLOYER, CHANGE),
  PLAN_DEPLOY("PlanDeploy", "POST", "/v1/stacks/{stack}/plan", DEPLOYER, WATCH),
  ABANDON_SLOT("AbandonSlot", "POST", "/v1/services/{service}/abandon", ADMIN, CHANGE),
  SCALE_SERVICE("ScaleService", "POST", "/v1/services/{service}/scale", DEPLOYER, CHANGE),
  RESTART_SERVICE("RestartService", "POST", "/v1/services/{service}/restart", DEPLOYER, CHANGE),
  ROLLBACK_SERVICE("RollbackService", "POST", "/v1/services/{service}/rollback", DEPLOYER, CHANGE),
  ROLLBACK_STACK("RollbackStack", "POST", "/v1/stacks/{stack}/rollback", DEPLOYER, CHANGE),
  PLAN_ROLLBACK("PlanRollback", "POST", "/v1/stacks/{stack}/plan-rollback", DEPLOYER, WATCH),
  PROMOTE("Promote", "POST", "/v1/promote/{target}", DEPLOYER, CHANGE),
  STOP("Stop", "POST", "/v1/stop/{target}", DEPLOYER, CHANGE),
  START("Start", "POST", "/v1/start/{target}", DEPLOYER, CHANGE),
  LIST_DEPLOYS("ListDeploys", "GET", "/v1/stacks/{stack}/deploys", ANY_USER, READ),
  DIFF_DEPLOYS("DiffDeploys", "GET", "/v1/stacks/{stack}/diff", ANY_USER, READ),
  REMOVE_SERVICE("RemoveService", "DELETE", "/v1/services/{service}", DEPLOYER, CHANGE),
  REMOVE_STACK("RemoveStack", "DELETE", "/v1/stacks/{stack}", DEPLOYER, CHANGE),
  WAIT("Wait", "POST", "/v1/wait", ANY_USER, WATCH),
  WAIT_FOR_STACK(WAIT, "GET", "/v1/stacks/{stack}/wait"),
  LIST_SERVICES("ListServices", "GET", "/v1/services", ANY_USER, READ),
  LIST_TASKS("ListTasks", "GET", "/v1/tasks", ANY_USER, READ),
  INSPECT("Inspect", "GET", "/v1/inspect/{target}", ANY_USER, READ),
  LIST_PROBLEMS("ListProblems", "GET", "/v1/problems", ANY_USER, READ),
  GET_STATS("GetStats", "GET", "/v1/stats", ANY_USER, WATCH),
  STREAM_LOGS("StreamLogs", "GET", "/v1/logs/{target}", ANY_USER, WATCH),
  STREAM_EVENTS("StreamEvents", "GET", "/v1/events", ANY_USER, READ),
  EXEC("Exec", DEPLOYER, CHANGE),
  RUN_COMMAND("RunCommand", DEPLOYER, CHANGE),
  COPY_FILES("CopyFiles", DEPLOYER, CHANGE),
  LIST_RUNS("ListRuns", "GET", "/v1/runs", ANY_USER, READ),
  LIST_SCHEDULES("ListSchedules", "GET", "/v1/schedules", ANY_USER, READ),
  START_RUN("StartRun", "POST", "/v1/services/{service}/runs", DEPLOYER, CHANGE),
  PAUSE_SCHEDULE("PauseSchedule", "POST", "/v1/schedules/{service}/pause", DEPLOYER, CHANGE),
  RESUME_SCHEDULE("ResumeSchedule", "POST", "/v1/schedules/{service}/resume", DEPLOYER, CHANGE),
  SEND_IMAGE("SendImage", DEPLOYER, CHANGE),
  CREATE_JOIN_TOKEN("CreateJoinToken", "POST", "/v1/tokens", ADMIN, CHANGE),
  GET_NODE("GetNode", "GET", "/v1/nodes/{node}", ANY_USER, READ),
  UPDATE_NODE("UpdateNode", "POST", "/v1/nodes/{node}/update", ADMIN, CHANGE),
  REMOVE_NODE("RemoveNode", "DELETE", "/v1/nodes/{node}", ADMIN, CHANGE),
  ADMIT_NODE("AdmitNode", "POST", "/v1/nodes/{node}/admit", ADMIN, CHANGE),
  START_MAINTENANCE("StartMaintenance", "POST", "/v1/nodes/{node}/maintenance", ADMIN, CHANGE),
  END_MAINTENANCE("EndMaintenance", "DELETE", "/v1/nodes/{node}/maintenance", ADMIN, CHANGE),
  GET_SWARM_ENGINE("GetSwarmEngine", "GET", "/v1/nodes/{node}/swarm", ADMIN, WATCH),
  UPDATE_HANDOVERS("UpdateHandovers", "POST", "/v1/handovers", ADMIN, CHANGE),
  REBALANCE("Rebalance", "POST", "/v1/rebalance", ADMIN, CHANGE),
  CREATE_NETWORK("CreateNetwork", "PUT", "/v1/networks/{name}", ADMIN, CHANGE),
  LIST_NETWORKS("ListNetworks", "GET", "/v1/networks", ANY_USER, READ),
  REMOVE_NETWORK("RemoveNetwork", "DELETE", "/v1/networks/{name}", ADMIN, CHANGE),
  GET_NETWORK_SETTINGS("GetNetworkSettings", "GET", "/v1/network-settings", READ_ONLY, READ),
  UPDATE_NETWORK_SETTINGS("UpdateNetworkSettings", "POST", "/v1/network-settings", ADMIN, CHANGE),
  LIST_VOLUMES("ListVolumes", "GET", "/v1/volumes", READ_ONLY, WATCH),
  REMOVE_VOLUME("RemoveVolume", "DELETE", "/v1/volumes/{name}", ADMIN, CHANGE),
  EXPORT_VOLUME("ExportVolume", "POST", "/v1/volumes/{name}/export", ADMIN, CHANGE),
  IMPORT_VOLUME("ImportVolume", ADMIN, CHANGE),
  MOVE_VOLUMES("MoveVolumes", "POST", "/v1/services/{service}/move", ADMIN, CHANGE),
  CANCEL_VOLUME_MOVE("CancelVolumeMove", "DELETE", "/v1/services/{service}/move", ADMIN, CHANGE),
  SET_SECRET("SetSecret", "PUT", "/v1/secrets/{name}", ADMIN, CHANGE),
  LIST_SECRETS("ListSecrets", "GET", "/v1/secrets", ANY_USER, READ),
  REMOVE_SECRET("RemoveSecret", "DELETE", "/v1/secrets/{name}", ADMIN, CHANGE),
  SET_CONFIG("SetConfig", "PUT", "/v1/configs/{name}", ADMIN, CHANGE),
  LIST_CONFIGS("ListConfigs", "GET", "/v1/configs", ANY_USER, READ),
  REMOVE_CONFIG("RemoveConfig", "DELETE", "/v1/configs/{name}", ADMIN, CHANGE),
  CREATE_CREDENTIAL("CreateCredential", "PUT", "/v1/credentials/{name}", ADMIN, CHANGE),
  LIST_CREDENTIALS("ListCredentials", "GET", "/v1/credentials", READ_ONLY, READ),
  UPDATE_CREDENTIAL("UpdateCredential", "POST", "/v1/credentials/{name}/update", ADMIN, CHANGE),
  GET_OWN_CREDENTIAL("GetOwnCredential", "GET", "/v1/credential", ANY_USER, READ),
  GET_AUTHORITY("GetAuthority", "GET", "/v1/authority", READ_ONLY, READ),
  ROTATE_AUTHORITY("RotateAuthority", "POST", "/v1/authority/rotate", ADMIN, CHANGE),
  REVOKE_CREDENTIAL("RevokeCredential", "DELETE", "/v1/credentials/{name}", ADMIN, CHANGE),
  ADD_WEBHOOK("AddWebhook", "PUT", "/v1/webhooks/{name}", ADMIN, CHANGE),
  LIST_WEBHOOKS("ListWebhooks", "GET", "/v1/webhooks", ADMIN, READ),
  TEST_WEBHOOK("TestWebhook", "POST", "/v1/webhooks/{name}/test", ADMIN, CHANGE),
  REMOVE_WEBHOOK("RemoveWebhook", "DELETE", "/v1/webhooks/{name}", ADMIN, CHANGE),
  SET_REGISTRY("SetRegistry", "PUT", "/v1/registries/{registry}", ADMIN, CHANGE),
  LIST_REGISTRIES("ListRegistries", "GET", "/v1/registries", READ_ONLY, READ),
  REMOVE_REGISTRY("RemoveRegistry", "DELETE", "/v1/registries/{registry}", ADMIN, CHANGE);

  private final String rpc;
  private final String method;
  private final String path;
  private final AllowedRoles roles;
  private final LeaderRequirement leaderRequirement;

  ApiRoute(
      String rpc,
      String method,
      String path,
      AllowedRoles roles,
      LeaderRequirement leaderRequirement) {
    this.rpc = rpc;
    this.method = method;
    this.path = path;
    this.roles = roles;
    this.leaderRequirement = leaderRequirement;
  }

  /** A call that is served only over gRPC. */
  ApiRoute(String rpc, AllowedRoles roles, LeaderRequirement leaderRequirement) {
    this(rpc, "", "", roles, leaderRequirement);
  }

  /** A second REST route to a call. */
  ApiRoute(ApiRoute call, String method, String path) {
    this(call.rpc, method, path, call.roles, call.leaderRequirement);
  }

  public static List<ApiRoute> restRoutes() {
    return Stream.of(values()).filter(route -> !route.path.isEmpty()).toList();
  }

  public static ServiceDescriptor service() {
    return MusterProto.getDescriptor().findServiceByName("Muster");
  }

  public MethodDescriptor rpc() {
    return service().findMethodByName(rpc);
  }

  public String method() {
    return method;
  }

  public String path() {
    return path;
  }

  public boolean hasBody() {
    return method.equals("POST") || method.equals("PUT");
  }

  public AllowedRoles roles() {
    return roles;
  }

  public LeaderRequirement leaderRequirement() {
    return leaderRequirement;
  }

  /** Whether the call may change the cluster. */
  public boolean isMutating() {
    return leaderRequirement == CHANGE;
  }

  /** The request's fields that are given in the path. */
  public List<FieldDescriptor> pathFields() {
    return rpc().getInputType().getFields().stream().filter(this::inPath).toList();
  }

  /** The request's fields that may be given in the query. */
  public List<FieldDescriptor> queryFields() {
    return rpc().getInputType().getFields().stream()
        .filter(field -> !inPath(field) && RestParameters.supports(field))
        .toList();
  }

  /** The path and query for a request. A route with a body sends the other fields in the body. */
  public String uri(Message request) {
    String uri = path;
    var query = new StringJoiner("&", "?", "").setEmptyValue("");
    for (FieldDescriptor field : request.getDescriptorForType().getFields()) {
      if (inPath(field)) {
        uri = uri.replace(placeholder(field), RestParameters.write(request.getField(field)));
      } else if (!hasBody() && request.getAllFields().containsKey(field)) {
        query.add(field.getJsonName() + "=" + RestParameters.write(request.getField(field)));
      }
    }
    return uri + query;
  }

  private boolean inPath(FieldDescriptor field) {
    return path.contains(placeholder(field));
  }

  private static String placeholder(FieldDescriptor field) {
    return "{" + field.getName() + "}";
  }
}
