package dev.muster.rest;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.Descriptors.ServiceDescriptor;
import com.google.protobuf.Message;
import dev.muster.api.v1.MusterProto;
import java.util.List;
import java.util.StringJoiner;

/**
 * Every REST route and the rpc that it maps to. A name in braces is a field of the rpc's request.
 */
public enum RestRoute {
  GET_CLUSTER("GetCluster", "GET", "/v1/cluster"),
  CREATE_BACKUP("CreateBackup", "POST", "/v1/backups"),
  DEPLOY("Deploy", "POST", "/v1/stacks/{stack}/deploy"),
  PLAN_DEPLOY("PlanDeploy", "POST", "/v1/stacks/{stack}/plan"),
  ABANDON_SLOT("AbandonSlot", "POST", "/v1/services/{service}/abandon"),
  SCALE_SERVICE("ScaleService", "POST", "/v1/services/{service}/scale"),
  RESTART_SERVICE("RestartService", "POST", "/v1/services/{service}/restart"),
  ROLLBACK_SERVICE("RollbackService", "POST", "/v1/services/{service}/rollback"),
  ROLLBACK_STACK("RollbackStack", "POST", "/v1/stacks/{stack}/rollback"),
  REMOVE_SERVICE("RemoveService", "DELETE", "/v1/services/{service}"),
  REMOVE_STACK("RemoveStack", "DELETE", "/v1/stacks/{stack}"),
  WAIT("Wait", "POST", "/v1/wait"),
  WAIT_FOR_STACK("Wait", "GET", "/v1/stacks/{stack}/wait"),
  LIST_SERVICES("ListServices", "GET", "/v1/services"),
  LIST_TASKS("ListTasks", "GET", "/v1/tasks"),
  INSPECT("Inspect", "GET", "/v1/inspect/{target}"),
  LIST_PROBLEMS("ListProblems", "GET", "/v1/problems"),
  STREAM_LOGS("StreamLogs", "GET", "/v1/logs/{target}"),
  STREAM_EVENTS("StreamEvents", "GET", "/v1/events"),
  CREATE_JOIN_TOKEN("CreateJoinToken", "POST", "/v1/tokens"),
  GET_NODE("GetNode", "GET", "/v1/nodes/{node}"),
  UPDATE_NODE("UpdateNode", "POST", "/v1/nodes/{node}/update"),
  REMOVE_NODE("RemoveNode", "DELETE", "/v1/nodes/{node}"),
  REBALANCE("Rebalance", "POST", "/v1/rebalance"),
  CREATE_NETWORK("CreateNetwork", "PUT", "/v1/networks/{name}"),
  LIST_NETWORKS("ListNetworks", "GET", "/v1/networks"),
  REMOVE_NETWORK("RemoveNetwork", "DELETE", "/v1/networks/{name}"),
  SET_SECRET("SetSecret", "PUT", "/v1/secrets/{name}"),
  LIST_SECRETS("ListSecrets", "GET", "/v1/secrets"),
  REMOVE_SECRET("RemoveSecret", "DELETE", "/v1/secrets/{name}"),
  SET_CONFIG("SetConfig", "PUT", "/v1/configs/{name}"),
  LIST_CONFIGS("ListConfigs", "GET", "/v1/configs"),
  REMOVE_CONFIG("RemoveConfig", "DELETE", "/v1/configs/{name}"),
  CREATE_CREDENTIAL("CreateCredential", "PUT", "/v1/credentials/{name}"),
  LIST_CREDENTIALS("ListCredentials", "GET", "/v1/credentials"),
  REVOKE_CREDENTIAL("RevokeCredential", "DELETE", "/v1/credentials/{name}"),
  SET_REGISTRY("SetRegistry", "PUT", "/v1/registries/{registry}"),
  LIST_REGISTRIES("ListRegistries", "GET", "/v1/registries"),
  REMOVE_REGISTRY("RemoveRegistry", "DELETE", "/v1/registries/{registry}");

  private final String rpc;
  private final String method;
  private final String path;

  RestRoute(String rpc, String method, String path) {
    this.rpc = rpc;
    this.method = method;
    this.path = path;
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

  /** Whether the call may change the cluster. An rpc is read-only if any of its routes is a GET. */
  public boolean isMutating() {
    for (RestRoute route : values()) {
      if (route.rpc.equals(rpc) && route.method.equals("GET")) return false;
    }
    return true;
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
