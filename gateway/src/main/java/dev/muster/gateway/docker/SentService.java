package dev.muster.gateway.docker;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.gateway.api.ApiException;
import dev.muster.gateway.change.ServiceOrder;
import dev.muster.gateway.docker.show.ServiceShape;
import dev.muster.gateway.docker.spec.Completion;
import dev.muster.gateway.docker.spec.Edit;
import dev.muster.gateway.docker.spec.Reading;
import dev.muster.gateway.docker.spec.References;
import dev.muster.gateway.docker.spec.ServiceReader;
import dev.muster.gateway.docker.spec.ServiceWriter;
import dev.muster.gateway.docker.wire.JsonReader;
import dev.muster.state.model.ClusterView;
import dev.muster.state.model.ServiceView;
import dev.muster.store.v1.SwarmLogin;
import dev.muster.store.v1.SwarmService;
import io.vertx.grpc.common.GrpcStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The body of a create or an update, and what it asks of the cluster as that is now.
 *
 * @param unknown the fields that even Docker's shape has no place for
 */
record SentService(SwarmService spec, List<String> unknown, Optional<SwarmLogin> login) {
  static SentService of(Asked asked) {
    List<String> unknown = new ArrayList<>();
    SwarmService spec =
        JsonReader.read(asked.body(), SwarmService.newBuilder(), unknown::add).build();
    return new SentService(spec, unknown, ImageCalls.login(asked.call()));
  }

  ServiceOrder toCreate(ClusterView view, String name) {
    if (view.service(name).filter(service -> !service.removed()).isPresent())
      throw ApiException.exists(
          "name conflicts with an existing object: service " + name + " already exists");
    var references = new References(view);
    SwarmService sent =
        Completion.of(
            spec.toBuilder().setName(name).removeLabels(ServiceShape.KEPT_FILES_LABEL).build(),
            references);
    Reading reading = ServiceReader.read(sent, references);
    return order(sent, reading, reading.spec(), /* resolve= */ true, /* restart= */ false);
  }

  ServiceOrder toUpdate(ClusterView view, ServiceView service) {
    if (service.removed()) return toDeployAgain(view, service);
    var references = new References(view, service.current().getContentsMap().keySet());
    SwarmService shown = ServiceWriter.of(service, service.current());
    SwarmService.Builder given = spec.toBuilder().removeLabels(ServiceShape.KEPT_FILES_LABEL);
    if (spec.getName().isEmpty()) given.setName(service.name());
    // An old client edits the service's networks, and sends the task's back as it saw them.
    if (spec.getNetworksCount() > 0
        && spec.getTaskTemplate()
            .getNetworksList()
            .equals(shown.getTaskTemplate().getNetworksList()))
      given.getTaskTemplateBuilder().clearNetworks();
    SwarmService sent = Completion.withoutEcho(Completion.of(given.build(), references), shown);
    if (!sent.getName().equals(service.name()))
      throw new ApiException(GrpcStatus.UNIMPLEMENTED, "renaming services is not supported");
    if (!sent.getMode().getAllFields().keySet().equals(shown.getMode().getAllFields().keySet()))
      throw new ApiException(GrpcStatus.UNIMPLEMENTED, "service mode change is not allowed");
    Reading reading = ServiceReader.read(sent, references);

    ServiceSpec edited =
        Edit.apply(service.spec(), ServiceReader.read(shown, references).spec(), reading.spec());
    boolean forced =
        sent.getTaskTemplate().getForceUpdate() != shown.getTaskTemplate().getForceUpdate();
    // A client that only scales sends the image back as it saw it, and means no new one.
    return order(sent, reading, edited, forced || !image(sent).equals(image(shown)), forced);
  }

  /**
   * `docker stack deploy` updates whatever is listed, with a spec from its file. Any other client
   * edits what it has read, and does not mean to bring a service back.
   */
  private ServiceOrder toDeployAgain(ClusterView view, ServiceView removed) {
    if (spec.containsLabels(ServiceShape.REMOVED_LABEL)
        || !spec.containsLabels(ServiceReader.IMAGE_LABEL))
      throw ApiException.refused(removed.name() + " is being removed");
    return toCreate(view, removed.name());
  }

  private ServiceOrder order(
      SwarmService sent, Reading reading, ServiceSpec meant, boolean resolve, boolean restart) {
    List<String> warnings = new ArrayList<>(reading.warnings());
    unknown.forEach(
        field -> warnings.add(sent.getName() + ": " + field + " is not known, and is left out"));
    List<RegistryCredential> credentials =
        login.flatMap(given -> ImageCalls.credential(given, image(sent))).stream().toList();
    return new ServiceOrder(
        reading.stack(),
        meant,
        sent,
        reading.digest(),
        resolve,
        restart,
        spec.containsLabels(ServiceShape.KEPT_FILES_LABEL),
        credentials,
        warnings);
  }

  private static String image(SwarmService spec) {
    return spec.getTaskTemplate().getContainerSpec().getImage();
  }
}
