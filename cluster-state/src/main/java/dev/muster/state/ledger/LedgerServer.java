package dev.muster.state.ledger;

import dev.muster.model.view.ClusterView;
import dev.muster.model.view.Proposal;
import dev.muster.model.view.RecordKind;
import dev.muster.rules.OverlayConstants;
import dev.muster.rules.ProtoTimes;
import dev.muster.state.work.PeriodicWorker;
import dev.muster.store.v1.Batch;
import dev.muster.store.v1.BatchOutcome;
import dev.muster.store.v1.ClusterRecord;
import dev.muster.store.v1.LedgerSnapshot;
import dev.muster.time.PauseDetector;
import dev.muster.trust.CredentialSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This manager's member of the ledger. If its log cannot be written, it closes Ratis and reopens it
 * once writing is possible again. Starting and closing block.
 */
public final class LedgerServer implements LedgerWriter, LedgerMembership, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LedgerServer.class);

  // Ratis announces only some changes of a member's status, so the status is also polled.
  private static final Duration POLL_INTERVAL = Duration.ofMillis(100);
  private static final Duration REOPEN_DELAY = Duration.ofSeconds(2);

  private final LedgerState ledger = new LedgerState();
  private final CredentialSource credentials;
  private final CompactionPolicy compaction;

  private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
  private final PeriodicWorker supervisor =
      new PeriodicWorker(
          "muster-ledger", "keeping the ledger open", POLL_INTERVAL, due -> supervise());

  private final PauseDetector pauses =
      new PauseDetector(InstantSource.system(), RatisConfig.LEADER_LEASE);

  // Every authority that Ratis may have accepted a connection under since it was opened.
  private final Set<X509Certificate> trustedSinceOpen = ConcurrentHashMap.newKeySet();
  private volatile LedgerDataDir folder;
  private volatile RaftVoter self;
  private volatile @Nullable RatisMember ratis;
  private volatile RaftMemberStatus status = RaftMemberStatus.leaderless("");
  private volatile List<RaftVoter> voters = List.of();
  private volatile Consumer<Duration> commitTimes = time -> {};

  private LedgerServer(
      LedgerDataDir folder,
      CredentialSource credentials,
      RaftVoter self,
      CompactionPolicy compaction) {
    this.folder = folder;
    this.credentials = credentials;
    this.compaction = compaction;

    this.self = self;
  }

  /**
   * Starts the member. A cluster's only member returns once its whole log is applied and holds the
   * cluster's record. Any other member returns at once, since it may have to wait for a quorum.
   *
   * @throws LedgerOpenException if the folder or the port cannot be used
   */
  public static LedgerServer start(
      Path folder, CredentialSource credentials, String host, int port) {
    return start(folder, credentials, host, port, CompactionPolicy.STANDARD);
  }

  static LedgerServer start(
      Path path, CredentialSource credentials, String host, int port, CompactionPolicy compaction) {
    requireFreePort(host, port);
    LedgerServer member = null;
    try {
      LedgerDataDir folder = LedgerDataDir.open(path, credentials.current().identity());
      var self = new RaftVoter(folder.member(), host, port);
      member = new LedgerServer(folder, credentials, self, compaction);
      member.initialize();
      return member;
    } catch (IOException
        | ExecutionException
        | TimeoutException
        | InterruptedException
        | RuntimeException e) {
      if (member != null) member.close();
      if (e instanceof InterruptedException) Thread.currentThread().interrupt();
      throw toLedgerException(path, e);
    }
  }

  public LedgerState ledger() {
    return ledger;
  }

  public int port() {
    return self.port();
  }

  /** Tells the listener how long each batch took, from its arrival until it was applied. */
  public void timeCommits(Consumer<Duration> listener) {
    commitTimes = listener;
  }

  @Override
  public String memberId() {
    return self.member();
  }

  @Override
  public long generation() {
    return folder.generation();
  }

  @Override
  public RaftMemberStatus status() {
    return status;
  }

  @Override
  public void watch(Runnable listener) {
    listeners.add(listener);
  }

  @Override
  public List<RaftVoter> voters() {
    return voters;
  }

  @Override
  public Set<String> reachableVoters() {
    RatisMember open = ratis;
    return open == null ? Set.of() : open.reachableVoters();
  }

  @Override
  public CompletableFuture<Long> readIndex(boolean askFollowers) {
    if (status.isLeader() && voters.size() == 1)
      return CompletableFuture.completedFuture(ledger.index());
    // Answers that arrived during a pause look recent, though another member may lead by now.
    boolean doubtful = !askFollowers && !pauses.hasRunSteadilyFor(RatisConfig.MAX_ELECTION_TIMEOUT);
    return whileOpen(
        open ->
            (doubtful ? open.confirmLead() : CompletableFuture.completedFuture(true))
                .thenCompose(
                    confirmed ->
                        open.readBarrier(askFollowers).thenApply(applied -> ledger.index())));
  }

  @Override
  public CompletableFuture<?> reconfigure(List<RaftVoter> wanted) {
    return whileOpen(open -> open.reconfigure(wanted).thenApply(done -> voters = open.voters()));
  }

  @Override
  public CompletableFuture<?> transferLeadership(String successor) {
    return whileOpen(open -> open.transferLeadership(successor));
  }

  @Override
  public LedgerSnapshot snapshot() {
    return ledger.snapshot();
  }

  /**
   * Never forwards a batch to another leader, since a deposed leader's decisions must not be
   * applied.
   */
  @Override
  public CompletableFuture<BatchOutcome> send(Batch batch) {
    Optional<BatchOutcome> earlier = ledger.outcome(batch.getRequestId());
    if (earlier.isPresent()) return CompletableFuture.completedFuture(earlier.get());
    RaftMemberStatus now = status;
    String shortage = folder.diskShortage(batch.getSerializedSize());
    if (!shortage.isEmpty()) return refuse(shortage);
    if (!now.isLeader())
      return refuse(now.error().isEmpty() ? "this manager does not lead" : now.error());
    return whileOpen(open -> open.write(batch));
  }

  @Override
  public void close() {
    supervisor.stop();
    supervisor.awaitStop();
    status = RaftMemberStatus.leaderless("");
    closeRatis();
  }

  private void initialize()
      throws IOException, ExecutionException, TimeoutException, InterruptedException {
    RatisMember open = open();
    self = new RaftVoter(self.member(), self.host(), open.port());
    if (open.voters().isEmpty() && folder.isFounded())
      throw LedgerDataDir.damaged(folder.path(), "its list of members is gone");
    if (open.voters().stream().map(RaftVoter::member).toList().equals(List.of(self.member()))) {
      long timeoutSeconds = RatisMember.SLOW_DISK_TIMEOUT.toSeconds();
      open.machine().ready().get(timeoutSeconds, TimeUnit.SECONDS);
      if (ledger.cluster().getId().isEmpty()) {
        if (folder.isFounded())
          throw LedgerDataDir.damaged(folder.path(), "its log and snapshots are gone");
        var cluster =
            ClusterRecord.newBuilder()
                .setId(folder.cluster())
                .setGeneration(generation())
                .setNetworkSettings(OverlayConstants.DEFAULT_SETTINGS);
        var founding = new Proposal(new ClusterView(), Instant.now());
        founding.put(RecordKind.CLUSTER, cluster.build());
        open.write(founding.toBatch()).get(timeoutSeconds, TimeUnit.SECONDS);
      }
      awaitLeadership(open);
    }
    refreshStatus(open);
    supervisor.start();
  }

  /**
   * Ratis notifies the state machine just before it marks the leader as ready. The member can step
   * down in between, and so the wait has a deadline.
   */
  private static void awaitLeadership(RatisMember open)
      throws TimeoutException, InterruptedException {
    long start = System.nanoTime();
    while (!open.status().isLeader() && !open.machine().halted().isDone()) {
      if (System.nanoTime() - start > RatisMember.SLOW_DISK_TIMEOUT.toNanos())
        throw new TimeoutException();
      Thread.sleep(1);
    }
  }

  private RatisMember open() throws IOException {
    trustedSinceOpen.clear();
    trustedSinceOpen.addAll(credentials.current().trusted());
    var machine =
        new LedgerStateMachine(
            ledger, folder, compaction, supervisor::wake, time -> commitTimes.accept(time));
    RatisMember open = RatisMember.open(folder, machine, credentials, self, compaction);
    ratis = open;
    return open;
  }

  private void supervise() throws InterruptedException {
    pauses.recordRun();
    RatisMember open = ratis;
    if (open == null) {
      Thread.sleep(REOPEN_DELAY.toMillis());
      reopen();
      return;
    }
    if (hasRetiredAuthority()) {
      LOG.info("Reopening the ledger, to end its connections under the retired authority");
      setStatus(RaftMemberStatus.leaderless(""));
      closeRatis();
      reopen();
      return;
    }
    // On a full disk, an only member stays open to serve reads. Any other closes, so that the rest
    // of the group can carry on.
    String error = voters.size() > 1 ? folder.diskShortage(0) : "";
    if (open.machine().halted().isDone())
      error = "cannot write the ledger in " + folder.path() + ": " + open.machine().halted().join();
    try {
      if (error.isEmpty()) refreshStatus(open);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (error.isEmpty()) return;
    setStatus(RaftMemberStatus.leaderless(error));
    closeRatis();
  }

  /** Ratis checks a peer only when it connects, and cannot close single connections. */
  private boolean hasRetiredAuthority() {
    List<X509Certificate> trusted = credentials.current().trusted();
    trustedSinceOpen.addAll(trusted);
    return !trusted.containsAll(trustedSinceOpen);
  }

  private void reopen() {
    if (!folder.diskShortage(0).isEmpty()) return;
    try {
      var unused = open();
      LOG.info("The ledger is open again");
    } catch (IOException | RuntimeException e) {
      String error = String.valueOf(toLedgerException(folder.path(), e).getMessage());
      setStatus(RaftMemberStatus.leaderless(error));
    }
  }

  private void refreshStatus(RatisMember open) throws IOException {
    voters = open.voters();
    if (!folder.isFounded() && !voters.isEmpty() && !ledger.cluster().getId().isEmpty())
      folder = folder.markFounded();
    setStatus(open.status());
  }

  private void setStatus(RaftMemberStatus now) {
    if (now.equals(status)) return;
    if (!now.error().isEmpty()) LOG.error("{}", now.error());
    status = now;
    listeners.forEach(Runnable::run);
  }

  private void closeRatis() {
    RatisMember open = ratis;
    ratis = null;
    if (open != null) open.close();
  }

  private <T> CompletableFuture<T> whileOpen(Function<RatisMember, CompletableFuture<T>> call) {
    RatisMember open = ratis;
    return open == null ? refuse("the ledger is closed") : call.apply(open);
  }

  private static <T> CompletableFuture<T> refuse(String reason) {
    return CompletableFuture.failedFuture(new CommitRefusedException(reason));
  }

  /** Checks the port first, because Ratis binds it only after it has written to the folder. */
  private static void requireFreePort(String host, int port) {
    try (var probe = new ServerSocket()) {
      probe.bind(new InetSocketAddress(host, port));
    } catch (IOException e) {
      throw new LedgerOpenException(
          "the ledger cannot listen on " + host + ":" + port + ": " + e.getMessage(), e);
    }
  }

  private static LedgerOpenException toLedgerException(Path folder, Exception failure) {
    Throwable root = failure;
    while (!(root instanceof LedgerOpenException) && root.getCause() != null)
      root = root.getCause();
    if (root instanceof LedgerOpenException explained) return explained;
    String cause =
        root instanceof TimeoutException
            ? "it was not ready after " + ProtoTimes.describe(RatisMember.SLOW_DISK_TIMEOUT)
            : root.toString();
    return new LedgerOpenException("cannot open the ledger in " + folder + ": " + cause, failure);
  }
}
