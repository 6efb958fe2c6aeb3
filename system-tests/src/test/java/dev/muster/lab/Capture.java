package dev.muster.lab;

/** Records, as text, all that crosses one host's link to the lab's switch. */
public final class Capture {
  private final Host host;
  private final RunningCommand tcpdump;

  public Capture(Host host) {
    this.host = host;
    tcpdump =
        host.command("tcpdump", "-i", "eth0", "-nAl", "-Z", "root", "--immediate-mode").start();
    tcpdump.await("a capture", () -> tcpdump.stderr().contains("listening on"));
  }

  /** Ends the capture, once it has caught up with a last packet. */
  public String stop() {
    host.shell("echo end-of-capture | socat -u - udp:10.77.0.1:9");
    tcpdump.awaitOutput("end-of-capture");
    return tcpdump.terminate().stdout();
  }
}
