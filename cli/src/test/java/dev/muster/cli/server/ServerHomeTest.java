package dev.muster.cli.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.muster.cli.HomeLocator;
import dev.muster.cli.client.GatewayListFile;
import dev.muster.protocol.v1.JoinPermit;
import dev.muster.protocol.v1.Token;
import dev.muster.rules.DockerSocketPaths;
import dev.muster.trust.CertificateAuthority;
import dev.muster.trust.CertificateIdentity;
import dev.muster.trust.Keyring;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerHomeTest {
  @TempDir Path folder;

  @Test
  void foundingAgainKeepsTheClusterAndTheNode() throws IOException {
    var home = new ServerHome(folder);
    home.initManager(List.of("127.0.0.1"));
    CertificateIdentity node = home.credentials("node").identity();

    new ServerHome(folder).initManager(List.of("192.0.2.1"));

    assertThat(home.credentials("node").identity()).isEqualTo(node);
    assertThat(home.credentials("manager").identity().cluster()).isEqualTo(node.cluster());
  }

  @ParameterizedTest
  @CsvSource({"3,newer Muster", "one,damaged format file", "'',damaged format file"})
  void anotherFormatIsRefusedUntouched(String format, String fault) throws IOException {
    Files.writeString(folder.resolve("format"), format);

    assertThatThrownBy(() -> new ServerHome(folder))
        .hasMessageContainingAll(fault, "Nothing was changed");
    assertThat(folder.toFile().list()).containsExactly("format");
  }

  @Test
  void anOlderFormatIsRaisedOnceAServerRunsOnIt() throws IOException {
    Path format = Files.writeString(folder.resolve("format"), "1");
    var home = new ServerHome(folder);
    home.lock("agent");
    assertThat(format).hasContent("1");

    home.lockForWriting("gateway");

    assertThat(format).hasContent("2");
  }

  @Test
  void aLedgerWithoutItsFormatFileIsNotFoundedOver() throws IOException {
    Files.createDirectory(folder.resolve("ledger"));

    assertThatThrownBy(() -> new ServerHome(folder)).hasMessageContaining("no format file");
  }

  @Test
  void theOnlyManagerWithoutItsLedgerStops() throws IOException {
    ServerHome home = managerWithoutLedger("192.0.2.1");

    assertThat(home.managerData().needsLedgerFromPeers()).isFalse();
    assertThatThrownBy(() -> home.initManager(List.of())).hasMessageContaining("is gone");
  }

  @Test
  void oneOfSeveralWithoutItsLedgerStaysAManagerWhileItWaits() throws IOException {
    ServerHome home = managerWithoutLedger("192.0.2.1", "192.0.2.2", "192.0.2.3");

    assertThat(home.managerData().needsLedgerFromPeers()).isTrue();
    assertThat(home.isWorker()).isFalse();
  }

  @Test
  void aManagerThatWasRemovedKeepsNoKeysLedgerOrSocket() throws IOException {
    var home = new ServerHome(folder);
    home.initManager(List.of());
    Files.createDirectory(home.ledgerDir());

    Path ofTasks = Files.createDirectories(DockerSocketPaths.taskSocketFolder(folder));
    Files.createFile(ofTasks.resolve(DockerSocketPaths.NAME));

    assertThat(home.markRemoved()).contains("was removed");

    assertThat(home.tlsDir().toFile().list()).containsOnly("ca.pem", "node.pem", "node.key");
    assertThat(home.ledgerDir()).doesNotExist();
    assertThat(ofTasks).isEmptyDirectory();
  }

  @Test
  void aManagersJoinAsksWithTheSameKeyUntilItHasJoined() throws IOException {
    Token token = Token.newBuilder().setPermit(JoinPermit.newBuilder().setManager(true)).build();
    KeyPair first = new JoinFiles(new ServerHome(folder)).keysFor(token);
    var again = new JoinFiles(new ServerHome(folder));

    assertThat(again.keysFor(token).getPublic()).isEqualTo(first.getPublic());
    assertThat(again.keysFor(token).getPrivate()).isEqualTo(first.getPrivate());
    again.markJoined(token);
    var later = JoinPermit.newBuilder().setSignature(ByteString.copyFromUtf8("later"));
    again.markJoined(Token.newBuilder().setPermit(later).build());

    assertThat(again.hasJoinedWith(token)).isTrue();
    assertThat(folder.resolve("tls")).isEmptyDirectory();
  }

  @Test
  void aLedgerThatIsSetAsideKeepsItsKeyUntilTheNodeIsAManagerNoMore() throws IOException {
    var home = new ServerHome(folder);
    home.initManager(List.of());
    Files.createDirectory(home.ledgerDir());
    Path kept = home.tlsDir().resolve("ca.before-7.key");

    Keyring restored = Keyring.of(CertificateAuthority.create("test"));
    Path aside = home.managerData().setLedgerAside(Instant.ofEpochSecond(7), restored);

    assertThat(kept).hasSameTextualContentAs(home.tlsDir().resolve("ca.key"));
    home.managerData().demote(List.of());
    assertThat(kept).doesNotExist();
    assertThat(aside).isDirectory();
  }

  @Test
  void anOptionIsRememberedUntilItIsGivenAgain() throws IOException {
    var home = new ServerHome(folder);

    assertThat(home.saveOrLoad("name", null)).isEmpty();
    assertThat(home.saveOrLoad("name", "web1")).contains("web1");
    assertThat(new ServerHome(folder).saveOrLoad("name", null)).contains("web1");
  }

  private ServerHome managerWithoutLedger(String... managers) throws IOException {
    var home = new ServerHome(folder);
    home.initManager(List.of());
    home.markGatewayRun();
    GatewayListFile.write(
        folder,
        Stream.concat(Stream.of("127.0.0.1"), Stream.of(managers))
            .map(host -> "https://" + host + ":7377"));
    return home;
  }

  @Test
  void aServerTakesOverAStoppedDemosHome(@TempDir Path demoHome) throws IOException {
    Files.createDirectory(demoHome.resolve("demo"));
    Path stopped = Files.createFile(demoHome.resolve(HomeLocator.STOPPED_DEMO_FILE));

    new ServerHome(demoHome).lockForWriting("agent");

    assertThat(stopped).doesNotExist();
  }
}
