package dev.muster.agent.images;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Cause;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PullErrorClassifierTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          IMAGE_INVALID | 400 | invalid reference format: repository name must be lowercase
          IMAGE_NOT_FOUND | 404 | manifest for 10.77.0.1:5000/nope:1 not found: manifest unknown: manifest unknown
          IMAGE_NOT_FOUND | 404 | manifest unknown: manifest unknown
          IMAGE_NOT_FOUND | 500 | failed to resolve reference "r.test/a:1": r.test/a:1: not found
          IMAGE_REFUSED | 500 | Head "http://10.77.0.1:5002/v2/private/manifests/1": no basic auth credentials
          IMAGE_REFUSED | 500 | unauthorized: authentication required
          IMAGE_REFUSED | 500 | denied
          IMAGE_REFUSED | 500 | error parsing HTTP 403 response body: invalid character '<' looking for beginning of value: "<html>Forbidden</html>"
          IMAGE_REFUSED | 404 | pull access denied for ngnix, repository does not exist or may require 'docker login'
          IMAGE_WRONG_PLATFORM | 200 | no matching manifest for linux/amd64 in the manifest list entries
          IMAGE_WRONG_PLATFORM | 404 | no match for platform in manifest: not found
          REGISTRY_RATE_LIMITED | 500 | toomanyrequests: You have reached your pull rate limit.
          REGISTRY_RATE_LIMITED | 500 | error parsing HTTP 429 response body: invalid character 'A': "Access denied"
          REGISTRY_UNREACHABLE | 500 | Get "http://10.77.0.1:5009/v2/": dial tcp 10.77.0.1:5009: connect: connection refused
          REGISTRY_UNREACHABLE | 500 | Get "https://r.test/v2/": dial tcp 10.0.0.1:443: connect: permission denied
          REGISTRY_UNREACHABLE | 500 | Get "https://r.test/v2/": x509: certificate signed by unknown authority
          REGISTRY_UNREACHABLE | 500 | Get "https://r.test/v2/": EOF
          REGISTRY_UNREACHABLE | 200 | read tcp 10.0.0.2:4000->10.0.0.1:443: i/o timeout
          REGISTRY_UNREACHABLE | 500 | received unexpected HTTP status: 503 Service Unavailable
          REGISTRY_UNREACHABLE | 500 | Get "https://r.test/v2/": remote error: tls: handshake failure
          REGISTRY_UNREACHABLE | 200 | short read: expected 9 bytes but got 2: unexpected EOF
          REGISTRY_RATE_LIMITED | 500 | unknown: failed to resolve reference "r.test/a:1": unexpected status from HEAD request to http://r.test/v2/a/manifests/1: 429 Too Many Requests
          IMAGE_REFUSED | 500 | login attempt to http://r.test/v2/ failed with status: 401 Unauthorized
          IMAGE_REFUSED | 500 | error from registry: requested access to the resource is denied
          IMAGE_WRONG_PLATFORM | 404 | no matching manifest for linux/amd64 in the manifest list entries: no match for platform in manifest: not found
          DISK_FULL | 200 | write /data/tmp/GetImageBlob1: no space left on device
          PULL_FAILED | 200 | failed to register layer: mkdir /data/overlay2/x: permission denied
          PULL_FAILED | 200 | filesystem layer verification failed for digest sha256:00
          """)
  void tellsFailuresApart(String cause, int status, String message) {
    assertThat(PullErrorClassifier.classify(status, message))
        .isEqualTo(Cause.valueOf("CAUSE_" + cause));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          IMAGE_NOT_FOUND | 404 | manifest for WORD:WORD not found: manifest unknown
          IMAGE_NOT_FOUND | 404 | manifest for r.test/WORD:1 not found: manifest unknown: WORD
          IMAGE_NOT_FOUND | 404 | manifest unknown: unknown tag=WORD
          IMAGE_NOT_FOUND | 404 | unknown: project WORD not found
          IMAGE_NOT_FOUND | 404 | name unknown: The repository with name 'WORD' does not exist
          IMAGE_NOT_FOUND | 404 | No such image: WORD:latest
          IMAGE_NOT_FOUND | 404 | no matching manifest for linux/amd64 in the manifest list entries: failed to resolve reference "r.test/platform:WORD": r.test/platform:WORD: not found
          IMAGE_REFUSED | 404 | pull access denied for WORD, repository does not exist or may require 'docker login'
          IMAGE_REFUSED | 500 | unauthorized: unauthorized to access repository: WORD, action: pull
          REGISTRY_UNREACHABLE | 500 | Get "https://WORD.test/v2/": dial tcp: lookup WORD.test: no such host
          REGISTRY_UNREACHABLE | 500 | Get "https://WORD:5000/v2/": x509: certificate is valid for a, not WORD
          PULL_FAILED | 500 | unsupported media type for WORD:WORD
          """)
  void aNameTagOrHostIsNoEvidence(String cause, int status, String message) {
    for (String word :
        List.of(
            "web",
            "platform",
            "denied",
            "unauthorized",
            "toomanyrequests",
            "tls",
            "x509",
            "eof",
            "tls-proxy",
            "insufficient_scope"))
      assertThat(PullErrorClassifier.classify(status, message.replace("WORD", word)))
          .as(word)
          .isEqualTo(Cause.valueOf("CAUSE_" + cause));
  }
}
