package dev.muster.model;

import dev.muster.api.v1.ApiError;
import dev.muster.api.v1.ServiceProblem;
import java.util.List;

/** Rejects an API call with an error code and a message that is shown to the user. */
public final class ApiException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final ErrorCode status;
  private final transient List<ServiceProblem> problems;

  public ApiException(ErrorCode status, String message) {
    this(status, message, List.of());
  }

  public ApiException(ErrorCode status, String message, List<ServiceProblem> problems) {
    super(message, null, false, false);
    this.status = status;
    this.problems = problems;
  }

  /** The request is malformed, whatever the state of the cluster. */
  public static ApiException invalid(String message) {
    return new ApiException(ErrorCode.INVALID_ARGUMENT, message);
  }

  public static ApiException notFound(String message) {
    return new ApiException(ErrorCode.NOT_FOUND, message);
  }

  public static ApiException alreadyExists(String message) {
    return new ApiException(ErrorCode.ALREADY_EXISTS, message);
  }

  /** The request is well formed, but the cluster's current state does not allow it. */
  public static ApiException refused(String message) {
    return new ApiException(ErrorCode.FAILED_PRECONDITION, message);
  }

  public static ApiException refused(String message, List<ServiceProblem> problems) {
    return new ApiException(ErrorCode.FAILED_PRECONDITION, message, problems);
  }

  public ErrorCode status() {
    return status;
  }

  public ApiError toError() {
    return ApiError.newBuilder()
        .setCode(status.name())
        .setMessage(getMessage())
        .addAllProblems(problems)
        .build();
  }
}
