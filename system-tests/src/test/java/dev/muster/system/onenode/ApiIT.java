package dev.muster.system.onenode;

import static dev.muster.api.v1.ChangeKind.CHANGE_KIND_CREATED;
import static dev.muster.api.v1.EventKind.EVENT_KIND_NODE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_PORT;
import static dev.muster.api.v1.EventKind.EVENT_KIND_REAPER;
import static dev.muster.api.v1.EventKind.EVENT_KIND_ROLLOUT;
import static dev.muster.api.v1.EventKind.EVENT_KIND_SERVICE;
import static dev.muster.api.v1.EventKind.EVENT_KIND_TASK;
import static dev.muster.api.v1.Outcome.OUTCOME_DONE;
import static dev.muster.lab.ServiceEntry.service;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.muster.api.v1.ApiError;
import dev.muster.api.v1.ChangeResponse;
import dev.muster.api.v1.Event;
import dev.muster.api.v1.StreamEventsRequest;
import dev.muster.lab.Cluster;
import dev.muster.lab.CommandResult;
import dev.muster.lab.Host;
import dev.muster.lab.KeepsPromise;
import dev.muster.lab.Lab;
import dev.muster.lab.Rest;
import dev.muster.lab.RunningCommand;
import dev.muster.lab.SystemTest;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The API as other programs use it. */
@SystemTest
class ApiIT {
  private final Lab lab;
  private final Cluster cluster;
  private final Host host;
  private final Rest rest;

  ApiIT(Lab lab, Cluster cluster) {
    this.lab = lab;
    this.cluster = cluster;
    host = cluster.host();
    rest = cluster.rest();
  }

  @Test
  void plainCurlDeploysAYamlFile() {
    int port = lab.newPort();
    Path file =
        host.write(
            "curled.yaml",
            """
            services:
              web:
                image: busybox
                ports: ["${PORT}:80"]
                deploy: {update_config: {monitor: 100ms}}
            """);

    CommandResult answer =
        rest.curl("/v1/stacks/curled/deploy?variables.PORT=" + port, "--data-binary", "@" + file)
            .run();

    assertThat(answer.succeeded().json(ChangeResponse.newBuilder()).getChanges(0).getKind())
        .isEqualTo(CHANGE_KIND_CREATED);
    assertThat(rest.outcome("curled").getOutcome()).isEqualTo(OUTCOME_DONE);
    assertThat(host.get(port)).isEqualTo("busybox");
  }

  @Test
  void anErrorIsJsonWithACodeAndAMessage() {
    ApiError.Builder error =
        rest.curl("/v1/inspect/nothing_here").run().json(ApiError.newBuilder());

    assertThat(error.getCode()).isEqualTo("NOT_FOUND");
    assertThat(error.getMessage()).contains("nothing_here");
  }

  @Test
  @KeepsPromise("Strangers get nothing")
  void aCallerWithoutACertificateIsToldNothing() {
    String authority = host.home().resolve("tls/ca.pem").toString();

    CommandResult answer =
        host.curl(
                "--fail-with-body",
                "--cacert",
                authority,
                "https://" + host.address() + ":7377/v1/cluster")
            .run();

    assertThat(answer.json(ApiError.newBuilder()).getCode()).isEqualTo("UNAUTHENTICATED");
  }

  @Test
  void grpcGivesTheSameAnswersAndHasHealthAndReflection() throws InvalidProtocolBufferException {
    byte[] serving = {0x08, 0x01};
    byte[] listServices = {0x3a, 0x00};

    byte[] answer = rest.grpc("dev.muster.api.v1.Muster/GetCluster", new byte[0]).get(0);

    assertThat(dev.muster.api.v1.Cluster.parseFrom(answer).getId())
        .isEqualTo(rest.cluster().getId());
    assertThat(rest.grpc("grpc.health.v1.Health/Check", new byte[0])).containsExactly(serving);
    assertThat(
            rest.grpc("grpc.reflection.v1.ServerReflection/ServerReflectionInfo", listServices)
                .get(0))
        .asString(StandardCharsets.ISO_8859_1)
        .contains("dev.muster.api.v1.Muster");
  }

  @Test
  void eventsTellTheWholeStoryAndResumeFromAnIdOnEveryWayIn()
      throws InvalidProtocolBufferException {
    int port = lab.newPort();
    RunningCommand follower = host.muster("events", "--follow").start();
    rest.deploy("story", service("web", "busybox").on(port));
    rest.remove("story");

    List<Event> all = rest.events();
    List<Event> story = all.stream().filter(event -> event.getStack().equals("story")).toList();
    assertThat(all).extracting(Event::getKind).contains(EVENT_KIND_NODE);
    assertThat(story)
        .extracting(Event::getKind)
        .contains(EVENT_KIND_SERVICE, EVENT_KIND_TASK, EVENT_KIND_ROLLOUT, EVENT_KIND_REAPER);
    assertThat(story)
        .extracting(Event::getKind, Event::getAction, Event::getPort, Event::getNode)
        .contains(tuple(EVENT_KIND_PORT, "released", port + "/tcp", host.name()));
    follower.awaitOutput(port + "/tcp");

    String after = story.get(0).getId();
    Event[] later = all.subList(all.indexOf(story.get(0)) + 1, all.size()).toArray(Event[]::new);
    assertThat(
            cluster
                .muster("events", "--after", after, "--json")
                .succeeded()
                .jsonLines(Event.getDefaultInstance()))
        .startsWith(later);
    assertThat(
            rest.curl("/v1/events", "--get", "--data-urlencode", "after=" + after)
                .run()
                .jsonLines(Event.getDefaultInstance()))
        .startsWith(later);
    var overGrpc = new ArrayList<Event>();
    for (byte[] message :
        rest.grpc(
            "dev.muster.api.v1.Muster/StreamEvents",
            StreamEventsRequest.newBuilder().setAfter(after).build().toByteArray())) {
      overGrpc.add(Event.parseFrom(message));
    }
    assertThat(overGrpc).startsWith(later);
  }
}
