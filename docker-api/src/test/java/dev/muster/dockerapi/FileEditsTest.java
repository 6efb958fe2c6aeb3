package dev.muster.dockerapi;

import static dev.muster.api.v1.FileKind.FILE_KIND_CONFIG;
import static dev.muster.dockerapi.DockerServiceFixture.container;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.model.command.SecretAndConfigChanges;
import io.vertx.core.json.JsonObject;
import org.junit.jupiter.api.Test;

/** Docker's client changes files and services in separate calls, and rollbacks come between. */
class FileEditsTest {
  private final DockerServiceFixture shop = new DockerServiceFixture();

  FileEditsTest() {
    shop.putConfig("page", "old");
    shop.putConfig("style", "old");
    shop.create(
        """
        {'TaskTemplate': {'ContainerSpec':
          {'Image': 'web:1', 'Configs': [{'ConfigName': 'page'}, {'ConfigName': 'style'}]}}}
        """);
  }

  @Test
  void aStacksFileWaitsForItsServiceAndShipsWithNothingElse() {
    shop.update(
        spec ->
            spec.put(
                "Labels", DockerServiceFixture.json("{'com.docker.stack.namespace': 'shop'}")));
    JsonObject fromFile = shop.shown();
    long before = shop.service().current().getNumber();

    shop.putConfig("shop", "page", "new");
    shop.scale(2);
    assertThat(shop.contents()).containsExactly("old", "old");

    container(fromFile).put("Image", "web:2");
    shop.send(fromFile);
    assertThat(shop.service().current().getNumber()).isEqualTo(before + 1);
    assertThat(shop.contents()).containsExactlyInAnyOrder("new", "old");
  }

  @Test
  void contentThatWasRolledBackStaysUntilItsFileIsSentAgain() {
    shop.putConfig("page", "new");
    shop.rollBack();

    shop.scale(2);
    assertThat(shop.contents()).containsExactly("old", "old");

    shop.putConfig("page", "new");
    assertThat(shop.contents()).containsExactlyInAnyOrder("new", "old");
  }

  @Test
  void aServiceThatWasRolledBackToARemovedFileCanBeChanged() {
    rollBackToRemovedPage();

    shop.scale(2);
    assertThat(shop.contents()).hasSize(2);

    shop.update(spec -> container(spec).remove("Configs"));
    assertThat(shop.contents()).isEmpty();
  }

  @Test
  void aFileThatIsMadeAgainReachesAServiceThatStillHasItsNamesake() {
    rollBackToRemovedPage();

    shop.putConfig("page", "new");

    assertThat(shop.contents()).containsExactlyInAnyOrder("new", "old");
  }

  private void rollBackToRemovedPage() {
    shop.update(spec -> container(spec).remove("Configs"));
    shop.commit(proposal -> SecretAndConfigChanges.remove(proposal, FILE_KIND_CONFIG, "page"));
    shop.edit(SecretAndConfigChanges::sweep);
    shop.rollBack();
  }
}
