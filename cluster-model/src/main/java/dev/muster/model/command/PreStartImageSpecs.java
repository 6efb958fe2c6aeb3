package dev.muster.model.command;

import static dev.muster.api.v1.PullPolicy.PULL_POLICY_BUILD;
import static java.util.Objects.requireNonNull;

import dev.muster.api.v1.ServiceSpec;
import dev.muster.model.spec.HookImages;
import dev.muster.model.view.ClusterView;
import dev.muster.store.v1.HookImage;
import dev.muster.store.v1.RevisionRecord;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Presents the image of a pre_start step as a service of its own, so that {@link ImagePinPlanner}
 * resolves and pins it by the same rules. An image that a service of the deploy runs is not
 * resolved again: the step gets that service's, even if the client builds and sends it.
 */
record PreStartImageSpecs(ClusterView view, List<ServiceSpec> services) {
  // No service's name has a space.
  private static final String MARK = " pre_start ";

  /** The services, followed by a stand-in for each image that only steps have. */
  List<ServiceSpec> all() {
    List<ServiceSpec> all = new ArrayList<>(services);
    for (ServiceSpec service : services) {
      for (String image : HookImages.names(service.getTemplate())) {
        if (serviceWith(image).isEmpty()) all.add(standIn(service, image));
      }
    }
    return all;
  }

  static boolean isStandIn(String specName) {
    return specName.contains(MARK);
  }

  /** The name of the service that a spec is, or stands in for a step of. */
  static String serviceOf(String specName) {
    return isStandIn(specName) ? specName.substring(0, specName.indexOf(MARK)) : specName;
  }

  /** What the service's current revision has for the stand-in's image, as a revision. */
  Optional<RevisionRecord> currentRevision(ServiceSpec standIn) {
    return view.liveService(serviceOf(standIn.getName()))
        .flatMap(service -> HookImages.find(service.current(), standIn.getTemplate().getImage()))
        .map(
            image ->
                RevisionRecord.newBuilder()
                    .setImage(image.getPin())
                    .addAllImageHolders(image.getHoldersList())
                    .build());
  }

  /** Gives each service's draft the images of its steps, and removes the stand-ins' drafts. */
  void fold(Map<String, RevisionRecord.Builder> drafts) {
    for (ServiceSpec service : services) {
      for (String image : HookImages.names(service.getTemplate())) {
        String specName = serviceWith(image).orElseGet(() -> standIn(service, image)).getName();
        RevisionRecord.Builder resolved = requireNonNull(drafts.get(specName));
        requireNonNull(drafts.get(service.getName()))
            .putHookImages(
                image,
                HookImage.newBuilder()
                    .setPin(resolved.getImage())
                    .addAllHolders(resolved.getImageHoldersList())
                    .build());
      }
    }
    drafts.keySet().removeIf(PreStartImageSpecs::isStandIn);
  }

  private Optional<ServiceSpec> serviceWith(String image) {
    return services.stream()
        .filter(service -> HookImages.isSameName(service.getTemplate().getImage(), image))
        .findFirst();
  }

  private static ServiceSpec standIn(ServiceSpec service, String image) {
    ServiceSpec.Builder standIn = service.toBuilder().setName(service.getName() + MARK + image);
    standIn.getTemplateBuilder().setImage(image).clearPreStart();
    // Only the service's own image is built.
    if (service.getPullPolicy() == PULL_POLICY_BUILD) standIn.clearPullPolicy();
    return standIn.build();
  }
}
