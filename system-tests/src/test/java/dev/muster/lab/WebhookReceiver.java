package dev.muster.lab;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.api.v1.Notification;
import java.nio.file.Path;
import java.util.List;

/** A script behind busybox's httpd that notes each message. Its answer has bare line feeds. */
public record WebhookReceiver(Host host, String url, Path folder) {
  private static final String SECRET = "hunter2";

  public static WebhookReceiver start(Host host, String address, int port) {
    String folder = "receiver-" + port;
    String script = folder + "/cgi-bin/" + SECRET;
    host.write(
        script, "#!/bin/sh\nprintf '%s\\n' \"$(head -c $CONTENT_LENGTH)\" >> ../told\necho\n");
    host.shell("chmod +x %s; touch %s/told".formatted(script, folder));
    String socket = address + ":" + port;
    host.serve(folder, host.command("busybox", "httpd", "-f", "-p", socket, "-h", folder));
    eventually(() -> assertThat(host.refuses(address, port)).isFalse());
    return new WebhookReceiver(host, "http://" + socket + "/cgi-bin/" + SECRET, Path.of(folder));
  }

  /** The bodies that it has got, one to a line. */
  public String told() {
    return host.shell("cat " + folder.resolve("told"));
  }

  public List<Notification> messages() {
    return host.command("cat", folder.resolve("told").toString())
        .run()
        .succeeded()
        .jsonLines(Notification.getDefaultInstance());
  }
}
