package dev.muster.agent.images;

import static dev.muster.api.v1.Cause.CAUSE_IMAGE_NOT_FOUND;
import static io.vertx.core.Future.failedFuture;
import static io.vertx.core.Future.succeededFuture;
import static java.util.Objects.requireNonNull;

import dev.muster.api.v1.RegistryCredential;
import dev.muster.registry.DockerCredentialHelper;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a request to a registry with one login after another, until one is not denied: first those
 * that the gateway sent, then the one from the node's credential helper, and then none.
 *
 * @param helpers by registry
 */
record LoginFallback(Context context, Map<String, DockerCredentialHelper> helpers) {
  private static final Logger LOG = LoggerFactory.getLogger(LoginFallback.class);

  /** Fails with a {@link PullException}. The request gets the default instance for no login. */
  <T> Future<T> tryEach(
      String registry,
      List<RegistryCredential> logins,
      Function<RegistryCredential, Future<T>> request) {
    var attempts = new Attempts<>(request);
    Future<Optional<T>> result = succeededFuture(Optional.empty());
    for (RegistryCredential login : logins) result = orElse(result, () -> attempts.with(login));
    DockerCredentialHelper helper = helpers.get(registry);
    if (helper != null) result = orElse(result, () -> attempts.withHelper(helper, registry));
    return orElse(result, () -> attempts.with(RegistryCredential.getDefaultInstance()))
        .map(answer -> answer.orElseThrow(attempts::denial));
  }

  private static <T> Future<Optional<T>> orElse(
      Future<Optional<T>> earlier, Supplier<Future<Optional<T>>> next) {
    return earlier.compose(answer -> answer.isPresent() ? earlier : next.get());
  }

  /** The attempts at one request. An attempt's result is empty if the registry denied it. */
  private final class Attempts<T> {
    private final Function<RegistryCredential, Future<T>> request;
    private @Nullable PullException denial;
    private String helperError = "";

    Attempts(Function<RegistryCredential, Future<T>> request) {
      this.request = request;
    }

    Future<Optional<T>> with(RegistryCredential login) {
      return request.apply(login).map(Optional::of).recover(cause -> onFailure(login, cause));
    }

    Future<Optional<T>> withHelper(DockerCredentialHelper helper, String registry) {
      return context
          .executeBlocking(() -> helper.get(DockerCredentialHelper.serverName(registry)), false)
          .otherwise(
              cause -> {
                LOG.warn("No login for {}: {}", registry, cause.getMessage());
                helperError = "; " + cause.getMessage();
                return Optional.empty();
              })
          .compose(
              login ->
                  login.isEmpty()
                      ? succeededFuture(Optional.empty())
                      : with(login.get().setRegistry(registry).build()));
    }

    PullException denial() {
      return new PullException(requireNonNull(denial).kind(), denial.getMessage() + helperError);
    }

    /**
     * Keeps the first denial, unless a later login gets in and finds no such image. Some registries
     * give that answer to every anonymous request, so without a login it proves nothing.
     */
    private Future<Optional<T>> onFailure(RegistryCredential login, Throwable cause) {
      PullException error = PullException.of(cause);
      if (!PullBackoff.isDenial(error.kind())) return failedFuture(error);
      boolean loggedIn = !login.equals(RegistryCredential.getDefaultInstance());
      if (denial == null || (loggedIn && error.kind() == CAUSE_IMAGE_NOT_FOUND)) denial = error;
      return succeededFuture(Optional.empty());
    }
  }
}
