package dev.muster.console.client;

import com.google.protobuf.Message;
import dev.muster.api.v1.ExecRequest;
import dev.muster.api.v1.ExecResponse;
import dev.muster.api.v1.Progress;
import dev.muster.api.v1.WaitRequest;
import dev.muster.rest.ApiRoute;
import dev.muster.trust.CertificateIdentity;
import java.util.function.Consumer;

/**
 * The public API, called with the user's own credential. Every method blocks, may be called from
 * any thread, and throws a {@link CallException} if the call fails.
 */
public interface ClusterClient {
  /** Whose credential the calls are made with. */
  CertificateIdentity identity();

  <A extends Message> A call(ApiRoute route, Message request, A type);

  /** Passes on each message until the stream ends. An interrupt ends it with an exception. */
  <A extends Message> void stream(ApiRoute route, Message request, A type, Consumer<A> each);

  /** Follows a change to its outcome, through a change of leader, as a command does. */
  Progress await(WaitRequest request, Consumer<Progress> each);

  Exec exec();

  /** One call of Exec. One thread may receive while another sends. */
  interface Exec extends AutoCloseable {
    void send(ExecRequest request);

    ExecResponse receive();

    @Override
    void close();
  }
}
