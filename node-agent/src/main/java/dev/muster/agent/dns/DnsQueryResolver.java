package dev.muster.agent.dns;

import dev.muster.agent.network.plan.DnsTable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.xbill.DNS.ARecord;
import org.xbill.DNS.Address;
import org.xbill.DNS.DClass;
import org.xbill.DNS.Flags;
import org.xbill.DNS.Message;
import org.xbill.DNS.Name;
import org.xbill.DNS.Opcode;
import org.xbill.DNS.PTRRecord;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.Record;
import org.xbill.DNS.Section;
import org.xbill.DNS.SimpleResolver;
import org.xbill.DNS.TextParseException;
import org.xbill.DNS.Type;

/** Answers a task's DNS query from the {@link DnsTable}, or decides that it must be forwarded. */
public final class DnsQueryResolver {
  // Short, since tasks come and go.
  private static final long TTL_SECONDS = 2;
  private static final Pattern REVERSE =
      Pattern.compile(
          "(\\d+)\\.(\\d+)\\.(\\d+)\\.(\\d+)\\.in-addr\\.arpa", Pattern.CASE_INSENSITIVE);
  private static final Pattern SERVICE_LIKE_NAME = Pattern.compile("(tasks\\.)?[^.]+");

  private static final int MAX_PEER_QUERIES = 4_096;

  /** A task's query for a "tasks." name. */
  private record PeerQuery(String task, String name) {}

  // The queries that tasks sent before they passed their health check, oldest first.
  private final Set<PeerQuery> askedBeforeHealthy = new LinkedHashSet<>();

  /** The reply to the query. Empty if the query should go to an upstream server. */
  Optional<Message> answer(Message query, DnsTable table, DnsTable.Client client) {
    Record question = query.getQuestion();
    if (question == null || query.getHeader().getOpcode() != Opcode.QUERY)
      return Optional.of(reply(query, Rcode.NOTIMP));
    String name = question.getName().toString(true);
    Optional<List<String>> known = table.addresses(client, name, askedBeforeHealthy(client, name));
    if (known.isPresent()) return Optional.of(addresses(query, known.get()));
    Matcher reverse = REVERSE.matcher(name);
    String address = reverse.matches() ? reverse.replaceFirst("$4.$3.$2.$1") : "";
    if (table.covers(client, address)) {
      Optional<Message> pointer = table.name(address).map(task -> pointerReply(query, task));
      return Optional.of(pointer.orElseGet(() -> reply(query, Rcode.NXDOMAIN)));
    }
    // Reject a mistyped service name here: upstream servers would be slow, and need not see it.
    boolean mistyped =
        SERVICE_LIKE_NAME.matcher(name).matches()
            && (question.getType() == Type.A || question.getType() == Type.AAAA)
            && client.nameServers().isEmpty();
    return mistyped || !client.mayForward()
        ? Optional.of(reply(query, Rcode.NXDOMAIN))
        : Optional.empty();
  }

  static Message reply(Message query, int code) {
    var reply = new Message(query.getHeader().getID());
    IntStream.of(Flags.QR, Flags.AA, Flags.RA).forEach(reply.getHeader()::setFlag);
    if (query.getHeader().getFlag(Flags.RD)) reply.getHeader().setFlag(Flags.RD);
    reply.getHeader().setRcode(code);
    if (query.getQuestion() != null) reply.addRecord(query.getQuestion(), Section.QUESTION);
    return reply;
  }

  /** Parses name server addresses, skipping any that are invalid. */
  public static List<InetSocketAddress> serverAddresses(List<String> addresses) {
    List<InetSocketAddress> servers = new ArrayList<>();
    for (String address : addresses) {
      try {
        InetAddress ip = Address.getByAddress(address.replaceFirst("%.*", ""));
        servers.add(new InetSocketAddress(ip, SimpleResolver.DEFAULT_PORT));
      } catch (UnknownHostException noAddress) {
        // The host's own resolver skips an invalid address too.
      }
    }
    return servers;
  }

  private synchronized boolean askedBeforeHealthy(DnsTable.Client client, String name) {
    var question = new PeerQuery(client.task(), name.toLowerCase(Locale.ROOT));
    if (client.awaitingHealthCheck() && question.name().startsWith(DnsTable.TASKS_PREFIX)) {
      askedBeforeHealthy.add(question);
      if (askedBeforeHealthy.size() > MAX_PEER_QUERIES)
        askedBeforeHealthy.remove(askedBeforeHealthy.iterator().next());
    }
    return askedBeforeHealthy.contains(question);
  }

  private static Message addresses(Message query, List<String> found) {
    Message reply = reply(query, found.isEmpty() ? Rcode.NXDOMAIN : Rcode.NOERROR);
    Record question = query.getQuestion();
    if (question.getType() != Type.A && question.getType() != Type.ANY) return reply;
    List<String> shuffled = new ArrayList<>(found);
    Collections.shuffle(shuffled);
    for (String address : shuffled) {
      byte[] ip = Address.toByteArray(address, Address.IPv4);
      reply.addRecord(new ARecord(question.getName(), DClass.IN, TTL_SECONDS, ip), Section.ANSWER);
    }
    return reply;
  }

  private static Message pointerReply(Message query, String task) {
    try {
      Message reply = reply(query, Rcode.NOERROR);
      Name target = Name.fromString(task, Name.root);
      var record = new PTRRecord(query.getQuestion().getName(), DClass.IN, TTL_SECONDS, target);
      if (query.getQuestion().getType() == Type.PTR) reply.addRecord(record, Section.ANSWER);
      return reply;
    } catch (TextParseException notAName) {
      return reply(query, Rcode.NXDOMAIN);
    }
  }
}
