package dev.muster.gateway.server;

import static dev.muster.gateway.server.ScriptedServer.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.rest.LeaderRequirement;
import io.vertx.core.http.HttpClientAgent;
import io.vertx.core.http.HttpMethod;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LeaderRequirementTest {
  @RegisterExtension static final ScriptedServer server = new ScriptedServer();

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          GET    | /v1/services                                 | application/json      | READ
          GET    | /v1/logs/shop                                | application/json      | WATCH
          GET    | /v1/stacks/shop/wait                         | application/json      | WATCH
          POST   | /v1/wait                                     | application/json      | WATCH
          POST   | /v1/stacks/shop/plan                         | application/json      | WATCH
          POST   | /v1/stacks/plan/deploy                       | application/json      | CHANGE
          DELETE | /v1/stacks/ListTasks                         | application/grpc+json | CHANGE
          HEAD   | /v1.44/_ping                                 | application/json      | LOCAL
          GET    | /v1.44/services                              | application/json      | READ
          POST   | /v1.44/services/create                       | application/json      | CHANGE
          POST   | /dev.muster.api.v1.Muster/ListTasks          | application/grpc      | READ
          POST   | /dev.muster.api.v1.Muster/PlanDeploy         | application/grpc      | WATCH
          POST   | /dev.muster.api.v1.Muster/Exec               | application/grpc      | CHANGE
          POST   | /dev.muster.api.v1.Other/ListTasks           | application/grpc      | CHANGE
          POST   | /dev.muster.protocol.v1.AgentGateway/Session | application/grpc      | AGENT
          POST   | /grpc.health.v1.Health/Check                 | application/grpc      | LOCAL
          """)
  void aRequestIsRoutedAsTheCallThatServesIt(
      String method, String path, String type, LeaderRequirement expected) {
    HttpClientAgent client = server.http2Client(null);

    done(
        client
            .request(HttpMethod.valueOf(method), path)
            .compose(request -> request.putHeader("Content-Type", type).send())
            .eventually(() -> client.close()));

    assertThat(server.requirement).isEqualTo(expected);
  }
}
