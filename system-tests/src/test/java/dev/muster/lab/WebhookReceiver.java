package dev.muster.lab;

import static dev.muster.lab.Eventually.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;

/** A script behind busybox's httpd that notes each message. Its answer has bare line feeds. */
public record WebhookReceiver(Host host, String url, Path folder) {
  private static final String SECRET = "hunter2";

  public static WebhookReceiver start(Host host, String address, int port) {
    String folder = "receiver-" + port;
    String script = folder + "/cgi-bin/" + SECRET;
    host.write(script, "#!/bin/sh\n{ head -c $CONTENT_LENGTH; echo; } >> ../told\necho\n");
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
}
