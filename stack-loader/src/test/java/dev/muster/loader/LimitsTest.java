package dev.muster.loader;

import static dev.muster.loader.InlineStacks.errors;
import static dev.muster.loader.InlineStacks.load;
import static dev.muster.loader.InlineStacks.service;
import static dev.muster.loader.InlineStacks.web;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterators;
import dev.muster.rules.InputLimits;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LimitsTest {
  @Test
  void endlessInputIsRefused() {
    var endless =
        new SequenceInputStream(
            Iterators.asEnumeration(
                Stream.<InputStream>generate(() -> new ByteArrayInputStream(new byte[4096]))
                    .iterator()));

    assertThat(
            errors(
                () ->
                    StackLoader.fromFiles(
                        "shop", List.of(Path.of("-")), List.of(), Map.of(), endless)))
        .containsExactly("<stdin>:1: the file is larger than 4 MiB");
  }

  @Test
  void textIsMeasuredInBytes() {
    assertRefused(web() + "#" + "é".repeat(InputLimits.FILE_BYTES / 2), "larger than 4 MiB");
  }

  @Test
  void deepNestingIsRefused() {
    assertRefused("x-deep: " + "[".repeat(10_000), "nested more than 64 deep");
    assertRefused(
        "x-0: &a0 1\n" + lines(100, i -> "x-%d: &a%d [*a%d]".formatted(i, i, i - 1)),
        "nested more than 64 deep");
    assertRefused(
        web("command: " + "${A:-".repeat(100) + "}".repeat(100)), "nested more than 32 deep");
  }

  @Test
  void aliasesCannotMultiplyAFile() {
    assertRefused(
        "x-0: &a0 1\n" + lines(40, i -> "x-%d: &a%d [*a%d, *a%d]".formatted(i, i, i - 1, i - 1)),
        "once its aliases are expanded");
    assertRefused(
        "x-0: &a " + "a".repeat(100_000) + "\n" + lines(100, i -> "x-" + i + ": *a"),
        "once its aliases are expanded");
  }

  @Test
  void variablesCannotMultiplyAFile(@TempDir Path folder) throws IOException {
    var project = new StackFolderFixture(folder);
    project.write(".env", "A=a\n" + "A=$A$A\n".repeat(40));

    assertThat(errors(() -> project.load(web())))
        .singleElement()
        .asString()
        .contains("once variables are filled in");
  }

  @Test
  void aVolumeCannotMultiplyAStack() {
    String mounts = lines(100, i -> "- data:/" + i);

    assertRefused(
        web("volumes:", mounts) + "volumes: {data: {driver: " + "d".repeat(100_000) + "}}",
        "larger than 4 MiB once expanded");
  }

  @Test
  void commandLinesCannotFillTheHeapWithWords() {
    String services = lines(10, i -> "  s" + i + ": *a");

    assertRefused(
        "x-a: &a {image: a, command: " + "a ".repeat(50_000) + "}\nservices:\n" + services,
        "larger than 4 MiB once expanded");
  }

  @Test
  void aLongKeyOrValueIsRefused() {
    assertRefused(web("command: " + "a".repeat(131_073)), "at most 131072 characters");
    assertRefused(web("? " + "k".repeat(1_025), ": 1"), "at most 1024 characters");
  }

  @Test
  void servicesAreCounted() {
    String most =
        "x-a: &a {image: a}\nservices:\n"
            + lines(InputLimits.SERVICES_PER_STACK, i -> "  s" + i + ": *a");

    assertThat(load(most).spec().getServicesCount()).isEqualTo(InputLimits.SERVICES_PER_STACK);
    assertRefused(most + "  more: *a", "at most 1000 services");
  }

  @Test
  void replicasAndPortsAreCounted() {
    assertThat(service("scale: 50000").getReplicas()).isEqualTo(InputLimits.REPLICAS);
    assertRefused(web("scale: 50001"), "from 0 to 50000");
    assertThat(service("ports: [1-2048]").getPortsCount()).isEqualTo(InputLimits.PORTS_PER_SERVICE);
    assertRefused(web("ports: [1-2049]"), "at most 2048 ports");
  }

  @Test
  void documentsAreCounted() {
    assertRefused((web() + "---\n").repeat(101), "at most 100 YAML documents");
  }

  @Test
  void extendsCannotMultiplyAFile() {
    String base = "services:\n  s0: {image: a, x-list: [" + "1,".repeat(10_000) + "]}\n";

    assertRefused(
        base + lines(100, i -> "  s" + i + ": {extends: s0}"), "too large once 'extends'");
    assertRefused(
        "services:\n" + lines(100, i -> "  s%d: {extends: s%d}".formatted(i, i + 1)),
        "nested more than 64 deep");
  }

  @Test
  void listsAreCounted() {
    assertRefused(web("dns_search: [" + "a,".repeat(10_001) + "]"), "at most 10000 items");
    assertRefused(
        web("extra_hosts: ['a=" + "::1,".repeat(1_001) + "']"), "at most 1000 extra hosts");
    assertRefused(
        web("deploy: {placement: {constraints: [node.id==" + "a".repeat(512) + "]}}"),
        "at most 512 characters");
  }

  @Test
  void includesAreCounted(@TempDir Path folder) throws IOException {
    var project = new StackFolderFixture(folder);
    for (int i = 0; i < 20; i++) {
      project.write("deep" + i, "include: [deep%d]".formatted(i + 1));
      project.write("wide" + i, i == 12 ? web() : "include: [wide%d, wide%<d]".formatted(i + 1));
    }

    assertThat(errors(() -> project.load("include: [deep0]")))
        .singleElement()
        .asString()
        .contains("nested more than 16 deep");
    assertThat(errors(() -> project.load("include: [wide0]")))
        .singleElement()
        .asString()
        .contains("at most 1000 files");
  }

  @Test
  void errorsAreCounted() {
    assertThat(errors(web(lines(5_000, i -> "k" + i + ": 1"))))
        .hasSize(1_001)
        .last()
        .asString()
        .contains("too many errors");
  }

  private static void assertRefused(String yaml, String cause) {
    assertThat(errors(yaml)).singleElement().asString().contains(cause);
  }

  private static String lines(int count, IntFunction<String> line) {
    return IntStream.rangeClosed(1, count).mapToObj(line).collect(joining("\n", "", "\n"));
  }
}
