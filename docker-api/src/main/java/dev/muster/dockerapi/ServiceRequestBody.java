package dev.muster.dockerapi;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.api.v1.ServiceSpec;
import dev.muster.dockerapi.http.DockerJsonReader;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.dockerapi.spec.ParsedServiceSpec;
import dev.muster.dockerapi.spec.ReferenceResolver;
import dev.muster.dockerapi.spec.SpecEditMerger;
import dev.muster.dockerapi.spec.SwarmDefaults;
import dev.muster.dockerapi.spec.SwarmSpecReader;
import dev.muster.dockerapi.spec.SwarmSpecWriter;
import dev.muster.model.ApiException;
import dev.muster.model.ErrorCode;
import dev.muster.model.command.SingleServiceRequest;
import dev.muster.model.view.ClusterView;
import dev.muster.model.view.ServiceView;
import dev.muster.store.v1.SwarmLogin;
import dev.muster.store.v1.SwarmService;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The parsed body of a service create or update, which it translates into a native request against the current view.
 *
 * @param unknown the JSON fields that are not in Muster's schema of Docker's spec
 */
record ServiceRequestBody(SwarmService spec, List<String> unknown, Optional<SwarmLogin> login) {
  static ServiceRequestBody of(RoutedRequest asked) {
    List<String> unknown = new ArrayList<>();
    SwarmService spec =
        DockerJsonReader.read(asked.body(), SwarmService.newBuilder(), unknown::add).build();
    return new ServiceRequestBody(spec, unknown, RegistryRoutes.login(asked.call()));
  }

  SingleServiceRequest toCreate(ClusterView view, String name) {
    if (view.service(name).filter(service -> !service.removed()).isPresent())
      throw ApiException.exists(
          "name conflicts with an existing object: service " + name + " already exists");
    var references = new ReferenceResolver(view);
    SwarmService sent =
        SwarmDefaults.of(
            spec.toBuilder()
                .setName(name)
                .removeLabels(DockerServiceMapper.KEPT_FILES_LABEL)
                .build(),
            references);
    ParsedServiceSpec reading = SwarmSpecReader.read(sent, references);
    return order(sent, reading, reading.spec(), /* resolve= */ true, /* restart= */ false);
  }

  SingleServiceRequest toUpdate(ClusterView view, ServiceView service) {
    if (service.removed()) return toDeployAgain(view, service);
    var references = new ReferenceResolver(view, service.current().getContentsMap().keySet());
    SwarmService shown = SwarmSpecWriter.of(service, service.current());
    SwarmService.Builder given =
        spec.toBuilder().removeLabels(DockerServiceMapper.KEPT_FILES_LABEL);
    if (spec.getName().isEmpty()) given.setName(service.name());
    // An old client edits the service-level networks, and sends the task's networks back unchanged.
    if (spec.getNetworksCount() > 0
        && spec.getTaskTemplate()
            .getNetworksList()
            .equals(shown.getTaskTemplate().getNetworksList()))
      given.getTaskTemplateBuilder().clearNetworks();
    SwarmService sent =
        SwarmDefaults.withoutEcho(SwarmDefaults.of(given.build(), references), shown);
    if (!sent.getName().equals(service.name()))
      throw new ApiException(ErrorCode.UNIMPLEMENTED, "renaming services is not supported");
    if (!sent.getMode().getAllFields().keySet().equals(shown.getMode().getAllFields().keySet()))
      throw new ApiException(ErrorCode.UNIMPLEMENTED, "service mode change is not allowed");
    ParsedServiceSpec reading = SwarmSpecReader.read(sent, references);

    ServiceSpec edited =
        SpecEditMerger.apply(
            service.spec(), SwarmSpecReader.read(shown, references).spec(), reading.spec());
    boolean forced =
        sent.getTaskTemplate().getForceUpdate() != shown.getTaskTemplate().getForceUpdate();
    // A client that only scales sends the image back unchanged, and does not want it re-resolved.
    return order(sent, reading, edited, forced || !image(sent).equals(image(shown)), forced);
  }

  /**
   * Recreates a service that is being removed, but only for `docker stack deploy`, which updates every listed service from its file. Other clients edit the spec that they read, and do not mean to bring the service back.
   */
  private SingleServiceRequest toDeployAgain(ClusterView view, ServiceView removed) {
    if (spec.containsLabels(DockerServiceMapper.REMOVED_LABEL)
        || !spec.containsLabels(SwarmSpecReader.IMAGE_LABEL))
      throw ApiException.refused(removed.name() + " is being removed");
    return toCreate(view, removed.name());
  }

  private SingleServiceRequest order(
      SwarmService sent,
      ParsedServiceSpec reading,
      ServiceSpec meant,
      boolean resolve,
      boolean restart) {
    List<String> warnings = new ArrayList<>(reading.warnings());
    unknown.forEach(
        field -> warnings.add(sent.getName() + ": " + field + " is not known, and is left out"));
    List<RegistryCredential> credentials =
        login.flatMap(given -> RegistryRoutes.credential(given, image(sent))).stream().toList();
    return new SingleServiceRequest(
        reading.stack(),
        meant,
        sent,
        reading.digest(),
        resolve,
        restart,
        spec.containsLabels(DockerServiceMapper.KEPT_FILES_LABEL),
        credentials,
        warnings);
  }

  private static String image(SwarmService spec) {
    return spec.getTaskTemplate().getContainerSpec().getImage();
  }
}
