package dev.muster.state.ledger;

import static dev.muster.model.SampleRecords.LOOPBACK;
import static dev.muster.model.SampleRecords.MANAGER;
import static dev.muster.model.SampleRecords.batch;
import static dev.muster.model.SampleRecords.putNode;
import static dev.muster.state.Waits.eventually;
import static dev.muster.state.Waits.result;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.store.v1.LedgerSnapshot;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Isolated;

/** Several members of one ledger. */
@Isolated // A restart needs its port to stay free.
class LedgerMembershipTest {
  private static final CompactionPolicy OFTEN = new CompactionPolicy(20, 1 << 20, 4096);

  @TempDir Path folder;
  private final Map<String, LedgerServer> members = new TreeMap<>();
  private final List<RaftVoter> voters = new ArrayList<>();

  @AfterEach
  void close() {
    members.values().forEach(LedgerServer::close);
  }

  @Test
  void aGroupOutlivesItsLeaderAndItsLastMemberHasEverything() throws IOException {
    LedgerServer first = start("a", 0);
    voters.add(voter(first));
    for (int i = 0; i < 60; i++) result(first.send(batch(putNode("n" + i, "x".repeat(500)))));
    // The log's beginning is gone by now, so these two are filled from a snapshot.
    admit("b", first);
    admit("c", first);
    result(first.send(batch(putNode("before", "name"))));

    first.close();
    eventually(() -> assertThat(leaders()).hasSize(1));
    LedgerServer second = leaders().get(0);
    long index = result(second.send(batch(putNode("after", "name")))).getIndex();
    LedgerServer returned = start("a", first.port());
    eventually(() -> assertThat(returned.status().leader()).isEqualTo(second.memberId()));
    assertThat(result(returned.readIndex(false))).isEqualTo(index);
    assertThatThrownBy(() -> result(returned.send(batch(putNode("refused", "name")))))
        .hasRootCauseInstanceOf(CommitRefusedException.class);

    members.values().stream().filter(other -> !other.equals(returned)).forEach(LedgerServer::close);
    eventually(() -> assertThat(returned.status().leaderless()).isTrue());
    returned.close();
    LedgerSnapshot stored = OfflineLedgerEditor.read(folder.resolve("a"));
    OfflineLedgerEditor.prepareRestore(
        folder.resolve("restored"), MANAGER.identity(), stored, batch());
    start("restored", 0).close();
    LedgerServer restored = start("restored", 0);

    assertThat(restored.ledger().records())
        .extracting(record -> record.key().getName())
        .contains("n0", "n59", "before", "after")
        .doesNotContain("refused");
    assertThat(result(restored.send(batch(putNode("later", "name")))).getIndex())
        .isGreaterThan(index);
  }

  @Test
  void aFounderThatLosesItsQuorumStandsAgainWhenOnlyItsLogCanWin() throws IOException {
    LedgerServer first = start("a", 0);
    voters.add(voter(first));
    admit("b", first);
    LedgerServer second = members.get("b");

    second.close();
    var unconfirmed = first.send(batch(putNode("unconfirmed", "name")));
    eventually(() -> assertThat(first.status().leaderless()).isTrue());
    eventually(() -> assertThat(unconfirmed).isCompletedExceptionally());
    start("b", second.port());

    eventually(() -> assertThat(leaders()).containsExactly(first));
  }

  private void admit(String name, LedgerServer leader) throws IOException {
    OfflineLedgerEditor.prepareJoin(folder.resolve(name), MANAGER.identity(), 1, voters);
    voters.add(voter(start(name, 0)));
    result(leader.reconfigure(voters));
  }

  private LedgerServer start(String name, int port) {
    LedgerServer member = LedgerServer.start(folder.resolve(name), MANAGER, LOOPBACK, port, OFTEN);
    members.put(name, member);
    return member;
  }

  private List<LedgerServer> leaders() {
    return members.values().stream().filter(member -> member.status().isLeader()).toList();
  }

  private static RaftVoter voter(LedgerServer member) {
    return new RaftVoter(member.memberId(), LOOPBACK, member.port());
  }
}
