package dev.muster.agent.tasks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The id that Linux makes up at each boot. It tells a reboot from a restart of the agent. */
final class BootId {
  private BootId() {}

  /** Empty if the host has none. */
  static String read() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip();
    } catch (IOException e) {
      return "";
    }
  }
}
