package dev.muster.stories;

import static dev.muster.stories.ModelCluster.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.RollbackServiceRequest;
import dev.muster.dockerapi.mapper.DockerServiceMapper;
import dev.muster.dockerapi.mapper.UpToDateTaskFilter;
import org.junit.jupiter.api.Test;

/** What the Docker API shows of a job over several releases. */
class DockerJobStoriesTest {
  private static final String MIGRATE = "shop_migrate";
  private static final String SHOP =
      """
      services:
        migrate:
          image: app:v%1$d
          command: exit 0
          deploy:
            mode: replicated-job
            restart_policy: {condition: none}
            update_config: {failure_action: pause}
        web:
          image: app:v%1$d
          deploy: {replicas: 2}
          depends_on: {migrate: {condition: service_completed_successfully}}
      """;

  private final ModelCluster cluster = new ModelCluster(1, 1);

  @Test
  void aJobsIterationOnlyGrows() {
    release(1);
    release(2);
    long second = iteration();

    release(1);
    long third = iteration();
    var rollback = RollbackServiceRequest.newBuilder().setService(MIGRATE).build();
    done(cluster.await(cluster.change(changes -> changes.rollBack(rollback))));

    assertThat(third).isGreaterThan(second);
    assertThat(iteration()).isGreaterThan(third);
  }

  @Test
  void aClientThatWaitsForAScheduledServiceCountsItsReplicasAtOnce() {
    String file =
        "services: {job: {image: 'app:v1', deploy: {replicas: 2, labels: {muster.schedule: '@daily'}}}}";
    done(cluster.await(cluster.deploy("shop", file)));

    assertThat(
            UpToDateTaskFilter.of(
                cluster.view, cluster.view.service("shop_job").orElseThrow(), cluster.now))
        .extracting(task -> task.getJsonObject("Status").getString("State"))
        .containsExactly("running", "running");
  }

  private void release(int version) {
    done(cluster.await(cluster.deploy("shop", SHOP.formatted(version))));
  }

  private long iteration() {
    return new DockerServiceMapper(
            cluster.view, cluster.view.service(MIGRATE).orElseThrow(), cluster.now)
        .json(false, false)
        .getJsonObject("JobStatus")
        .getJsonObject("JobIteration")
        .getLong("Index");
  }
}
