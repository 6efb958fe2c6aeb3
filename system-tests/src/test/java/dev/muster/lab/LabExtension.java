package dev.muster.lab;

import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * The JUnit extension behind {@link SystemTest}: it injects the lab and the shared clusters, and
 * cleans up after each test.
 */
final class LabExtension
    implements ExecutionCondition,
        BeforeAllCallback,
        BeforeEachCallback,
        AfterEachCallback,
        AfterAllCallback,
        ParameterResolver {
  private static final ExtensionContext.Namespace STORE =
      ExtensionContext.Namespace.create(Lab.class);

  private final Set<Class<?>> shared = new HashSet<>();

  @Override
  public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
    Optional<String> unmet = Prerequisites.unmet();
    if (unmet.isEmpty()) return ConditionEvaluationResult.enabled("a lab can be made");
    String reason = context.getDisplayName() + " " + unmet.get();
    if (!System.getenv().getOrDefault("CI", "").isEmpty()) {
      throw new IllegalStateException(reason + ". Under CI, no test may be skipped.");
    }
    System.err.println("Skipped: " + reason);
    return ConditionEvaluationResult.disabled(reason);
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    lab(context).scopes().begin();
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    lab(context).scopes().begin();
    lab(context).logs().beginTest();
  }

  @Override
  public void afterEach(ExtensionContext context) {
    Lab lab = lab(context);
    boolean passed = false;
    try {
      lab.scopes().end();
      if (shared.contains(Cluster.class)) lab.resetSharedCluster();
      if (shared.contains(Fleet.class)) lab.resetSharedFleet();
      passed = context.getExecutionException().isEmpty();
    } finally {
      shared.clear();
      if (!passed)
        System.err.println(
            "Server logs of " + context.getDisplayName() + "\n" + lab.logs().ofThisTest());
    }
  }

  @Override
  public void afterAll(ExtensionContext context) {
    lab(context).scopes().end();
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    return type == Lab.class || type == Cluster.class || type == Fleet.class;
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    Class<?> type = parameter.getParameter().getType();
    if (type == Lab.class) return lab(context);
    Object cluster =
        type == Fleet.class ? lab(context).sharedFleet() : lab(context).sharedCluster();
    shared.add(type);
    return cluster;
  }

  private static Lab lab(ExtensionContext context) {
    return context
        .getRoot()
        .getStore(STORE)
        .getOrComputeIfAbsent(Lab.class, type -> new Lab(), Lab.class);
  }
}
