package dev.muster.layout;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.lab.Lab;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The launcher's scripts in a small checkout, whose Maven and Java only note how they were called.
 */
class LauncherTest {
  @TempDir private Path temporary;
  private Path checkout;
  private Path source;

  @BeforeEach
  void makeACheckout() throws IOException {
    checkout = temporary.resolve("a checkout");
    for (String script :
        List.of("muster", "scripts/build", "scripts/run-jar", "scripts/archive-classes")) {
      Files.createDirectories(checkout.resolve(script).getParent());
      Files.copy(
          Lab.checkout().resolve(script),
          checkout.resolve(script),
          StandardCopyOption.COPY_ATTRIBUTES);
    }
    source =
        Files.createFile(
            Files.createDirectories(checkout.resolve("cli/src/main")).resolve("Main.java"));
    tool("javac", "echo javac 17.0.1");
    tool("java", "printf '%s\\n' \"$@\"");
    tool("mvn", "echo built >>builds; mkdir -p cli/target/lib; touch cli/target/muster.jar");
  }

  @Test
  void itBuildsOnceAndPassesArgumentsAsTheyAre() throws Exception {
    assertThat(muster("ls").output()).contains("building");

    assertThat(muster("two words", "*", "$HOME").output())
        .doesNotContain("building")
        .endsWith("two words\n*\n$HOME\n");
    assertThat(checkout.resolve("builds")).hasContent("built");
  }

  @Test
  void aChangedSourceGetsANewBuildAndTheRunningOneStays() throws Exception {
    muster("ls");
    Path first = checkout.resolve("cli/target/builds/current").toRealPath();

    Files.setLastModifiedTime(
        source,
        FileTime.from(
            Files.getLastModifiedTime(checkout.resolve("cli/target/muster.jar"))
                .toInstant()
                .plusMillis(1)));

    assertThat(muster("ls").output()).contains("building").doesNotContain(first.toString());
    assertThat(first.resolve("muster.jar")).exists();
  }

  @Test
  void aFailedBuildShowsItsLogAndRunsNothing() throws Exception {
    tool("mvn", "echo cannot find symbol; exit 1");

    Result result = muster("ls");

    assertThat(result.exitCode()).isOne();
    assertThat(result.output()).contains("cannot find symbol").doesNotContain("-jar");
  }

  @Test
  void anOldJdkIsToldWhatToInstall() throws Exception {
    tool("javac", "echo javac 11.0.2");

    assertThat(muster("ls").output()).contains("17 or newer", "apt-get install");
  }

  @Test
  void onlyAWorkerGetsTheTightHeapAndTheSmallArchive() throws Exception {
    muster("ls");
    Path build = checkout.resolve("cli/target/builds/current");
    Files.createFile(build.resolve("muster.jsa"));
    assertThat(muster("agent").output()).contains("NewRatio", "/muster.jsa");

    Files.createFile(build.resolve("worker.jsa"));
    assertThat(muster("agent").output()).contains("NewRatio", "/worker.jsa");
    assertThat(muster("join").output()).contains("NewRatio", "/worker.jsa");
    assertThat(muster("up").output()).contains("/muster.jsa").doesNotContain("NewRatio");

    Path home = Files.createDirectory(temporary.resolve("home"));
    Files.createFile(home.resolve("role"));
    assertThat(muster("up").output()).contains("NewRatio", "/worker.jsa");
    assertThat(muster("ls").output()).contains("/muster.jsa").doesNotContain("NewRatio");

    Files.delete(home.resolve("role"));
    Files.createDirectory(home.resolve("ledger"));
    assertThat(muster("join").output()).contains("/muster.jsa").doesNotContain("NewRatio");
  }

  @Test
  void everyServersHeapMayGrowWithItsHostAndTheUsersOptionsWin() throws Exception {
    muster("ls");
    for (String server : List.of("up", "join", "gateway", "scheduler", "reaper", "agent"))
      assertThat(muster(server).output()).contains("-XX:MaxRAMPercentage=50");

    assertThat(muster("up").output()).containsSubsequence("-Xms64m", "-Dusers.own");
    assertThat(muster("join").output()).containsSubsequence("-Xms64m", "-Xms32m", "-Dusers.own");
    assertThat(muster("ls").output()).doesNotContain("-Xms");
  }

  private void tool(String name, String shellLine) throws IOException {
    Path file = Files.createDirectories(temporary.resolve("bin")).resolve(name);
    Files.writeString(file, "#!/bin/sh\n" + shellLine + "\n");
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
  }

  private Result muster(String... arguments) throws IOException, InterruptedException {
    var command =
        new ProcessBuilder(checkout.resolve("muster").toString()).redirectErrorStream(true);
    command.command().addAll(List.of(arguments));
    command.environment().put("MUSTER_JAVA_OPTS", "-Dusers.own");
    command.environment().put("JAVA_HOME", temporary.toString());
    command.environment().put("MUSTER_HOME", temporary.resolve("home").toString());
    command.environment().put("PATH", temporary.resolve("bin") + ":" + System.getenv("PATH"));
    Process process = command.start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    return new Result(process.waitFor(), output);
  }

  private record Result(int exitCode, String output) {}
}
