package dev.muster.dockerapi;

import static dev.muster.dockerapi.mapper.DockerServiceMapper.KEPT_FILES_LABEL;
import static dev.muster.dockerapi.mapper.DockerServiceMapper.REMOVED_LABEL;

import dev.muster.api.v1.PinnedImage;
import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.spec.SwarmDefaults;
import dev.muster.dockerapi.spec.SwarmReferenceResolver;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.dockerapi.spec.ThreeWaySpecMerger;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.SingleServiceRequest;
import dev.muster.model.spec.PinnedImages;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.SwarmLogin;
import dev.muster.store.v1.SwarmService;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The parsed body of a service create or update, which it translates into a native request against
 * the current view.
 *
 * @param unknownFields the JSON fields that are not in Muster's schema of Docker's spec
 * @param lookedUp whether the client has just asked the registry about the image
 */
record DockerServiceRequest(
    SwarmService spec, List<String> unknownFields, Optional<SwarmLogin> login, boolean lookedUp) {
  static DockerServiceRequest of(RoutedRequest call, ClientLookups lookups) {
    List<String> unknownFields = new ArrayList<>();
    SwarmService spec =
        DockerJsonReader.read(call.body(), SwarmService.newBuilder(), unknownFields::add).build();
    return new DockerServiceRequest(
        spec, unknownFields, DistributionRoutes.login(call), lookups.take(call, image(spec)));
  }

  SingleServiceRequest toCreate(ClusterView view, String name) {
    if (view.service(name).filter(service -> !service.removed()).isPresent())
      throw ApiException.alreadyExists(
          "name conflicts with an existing object: service " + name + " already exists");
    var references = new SwarmReferenceResolver(view);
    SwarmService.Builder given = spec.toBuilder().setName(name).removeLabels(KEPT_FILES_LABEL);
    SwarmService sent = SwarmDefaults.of(given.build(), references);
    List<String> warnings = new ArrayList<>();
    ServiceSpec desired = SwarmSpecReader.read(sent, references, warnings);
    return toRequest(sent, desired, warnings, /* resolve= */ true, /* restart= */ false);
  }

  SingleServiceRequest toUpdate(ClusterView view, ServiceView service) {
    if (service.removed()) return toRecreate(view, service);
    var references = new SwarmReferenceResolver(view, service.current().getContentsMap().keySet());
    SwarmService current = SwarmSpecWriter.of(service, service.current());
    SwarmService.Builder given = spec.toBuilder().removeLabels(KEPT_FILES_LABEL);
    if (spec.getName().isEmpty()) given.setName(service.name());
    // An old client edits the service-level networks, and sends the task's networks back unchanged.
    if (spec.getNetworksCount() > 0
        && spec.getTaskTemplate()
            .getNetworksList()
            .equals(current.getTaskTemplate().getNetworksList()))
      given.getTaskTemplateBuilder().clearNetworks();
    SwarmService sent =
        SwarmDefaults.withoutEchoedDefaults(SwarmDefaults.of(given.build(), references), current);
    if (!sent.getName().equals(service.name()))
      throw new ApiException(ErrorCode.UNIMPLEMENTED, "renaming services is not supported");
    if (!sent.getMode().getAllFields().keySet().equals(current.getMode().getAllFields().keySet()))
      throw new ApiException(ErrorCode.UNIMPLEMENTED, "service mode change is not allowed");
    List<String> warnings = new ArrayList<>();
    ServiceSpec desired = SwarmSpecReader.read(sent, references, warnings);
    ServiceSpec seen = SwarmSpecReader.read(current, references, new ArrayList<>());
    ServiceSpec edited = ThreeWaySpecMerger.apply(service.spec(), seen, desired);
    boolean forced =
        sent.getTaskTemplate().getForceUpdate() != current.getTaskTemplate().getForceUpdate();
    // A client that only scales sends the image back unchanged, and does not want it re-resolved.
    PinnedImage pin = service.current().getImage();
    boolean mayBeRebuilt = lookedUp && pin.getDigest().isEmpty() && !PinnedImages.isShipped(pin);
    return toRequest(
        sent,
        edited,
        warnings,
        forced || mayBeRebuilt || !image(sent).equals(image(current)),
        forced);
  }

  /**
   * Recreates a service that is being removed, but only for `docker stack deploy`, which updates
   * every listed service from its file. Other clients edit the spec that they read, and do not mean
   * to bring the service back.
   */
  private SingleServiceRequest toRecreate(ClusterView view, ServiceView removed) {
    if (spec.containsLabels(REMOVED_LABEL) || !spec.containsLabels(SwarmSpecReader.IMAGE_LABEL))
      throw ApiException.refused(removed.name() + " is being removed");
    return toCreate(view, removed.name());
  }

  private SingleServiceRequest toRequest(
      SwarmService sent,
      ServiceSpec desired,
      List<String> warnings,
      boolean resolve,
      boolean restart) {

    unknownFields.forEach(
        field -> warnings.add(sent.getName() + ": " + field + " is not known, and is left out"));
    List<RegistryCredential> credentials =
        login.flatMap(given -> DistributionRoutes.credential(given, image(sent))).stream().toList();
    return new SingleServiceRequest(
        SwarmSpecReader.stack(sent.getLabelsMap()),
        desired,
        sent,
        SwarmSpecReader.pin(sent),
        resolve,
        restart,
        spec.containsLabels(KEPT_FILES_LABEL),
        credentials,
        warnings);
  }

  private static String image(SwarmService spec) {
    return spec.getTaskTemplate().getContainerSpec().getImage();
  }
}
