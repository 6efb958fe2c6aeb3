package dev.muster.layout;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class ImportRulesTest {
  private static final JavaClasses MUSTER =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.muster");

  private static final String[] DECISIONS = {
    "dev.muster.model..", "dev.muster..plan..", "dev.muster.agent.lifecycle..", "dev.muster.rules.."
  };

  @Test
  void decisionsNeedNoFramework() {
    noClasses()
        .that()
        .resideInAnyPackage(DECISIONS)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "io.vertx..", "com.hazelcast..", "org.apache.ratis..", "com.github.dockerjava..")
        .because("a decision must be testable with plain values")
        .check(MUSTER);
  }

  @Test
  void decisionsAreGivenTheTime() {
    noClasses()
        .that()
        .resideInAnyPackage(DECISIONS)
        .should()
        .callMethod(Instant.class, "now")
        .orShould()
        .callMethod(System.class, "currentTimeMillis")
        .orShould()
        .callMethod(System.class, "nanoTime")
        .because("the same inputs must give the same decision")
        .check(MUSTER);
  }

  @Test
  void timeoutsAndBackOffDoNotReadTheHostsClock() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.muster.gateway.leader..", "dev.muster.state")
        .or()
        .haveNameMatching(".*\\.(TaskRunner|ImagePull|RegistryPullLimiter|WaitStream)(\\$.*)?")
        .should()
        .callMethod(Instant.class, "now")
        .because("it may jump: use SteadyClock, or the replica's time to judge its view")
        .check(MUSTER);
  }

  @Test
  void onlyClusterStateKnowsWhereStateIsKept() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.muster.state..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("com.hazelcast..", "org.apache.ratis..")
        .check(MUSTER);
  }

  @Test
  void dockersApiReachesStateAndFilesOnlyThroughTheGateway() {
    noClasses()
        .that()
        .resideInAPackage("dev.muster.dockerapi..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("dev.muster.state..", "dev.muster.loader..")
        .check(MUSTER);
  }

  @Test
  void onlyTheAgentAndTheDemoCallAnEngine() {
    noClasses()
        .that()
        .resideOutsideOfPackages("dev.muster.agent..", "dev.muster.cli.demo..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("com.github.dockerjava..")
        .check(MUSTER);
  }

  @Test
  void topLevelPackagesFormNoCycle() {
    slices().matching("dev.muster.(*)..").should().beFreeOfCycles().check(MUSTER);
  }
}
