package dev.muster.model.view;

import static dev.muster.api.v1.ManagerState.MANAGER_STATE_JOINING;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEADER;
import static dev.muster.api.v1.ManagerState.MANAGER_STATE_LEAVING;
import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toSet;

import dev.muster.store.v1.ManagerRecord;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** The managers recorded in the ledger. */
public record ManagerList(List<ManagerRecord> managers) {
  public static ManagerList of(ClusterView view) {
    return new ManagerList(view.all(RecordKind.MANAGER));
  }

  public static int quorum(int voters) {
    return voters / 2 + 1;
  }

  public static String address(ManagerRecord manager) {
    String host = manager.getHost();
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + manager.getGatewayPort();
  }

  public Optional<ManagerRecord> findMember(String id) {
    return managers.stream().filter(manager -> manager.getMember().equals(id)).findAny();
  }

  public boolean leads(String nodeId) {
    return managers.stream()
        .anyMatch(
            manager ->
                manager.getNodeId().equals(nodeId) && manager.getState() == MANAGER_STATE_LEADER);
  }

  /** The voting managers' gateway addresses, the leader's first. */
  public List<String> gateways() {
    return managers.stream()
        .filter(ManagerList::isVoter)
        .sorted(
            comparing((ManagerRecord manager) -> manager.getState() != MANAGER_STATE_LEADER)
                .thenComparing(ManagerRecord::getMemberNumber))
        .map(ManagerList::address)
        .toList();
  }

  /** Whether the manager has a vote, and is not about to lose it. */
  public static boolean isVoter(ManagerRecord manager) {
    return manager.getState() != MANAGER_STATE_JOINING
        && manager.getState() != MANAGER_STATE_LEAVING;
  }

  public int freeMemberNumber() {
    Set<Integer> taken = managers.stream().map(ManagerRecord::getMemberNumber).collect(toSet());
    return IntStream.iterate(1, memberNumber -> memberNumber + 1)
        .filter(memberNumber -> !taken.contains(memberNumber))
        .findFirst()
        .orElseThrow();
  }
}
