"""Counting unusable replies and failed tools."""


class ErrorTracker:
    """Two independent counters. Only the `reset_` methods lower them."""

    def __init__(self, max_retries: int = 3, max_tool_errors: int = 2) -> None:
        self.max_retries = max_retries
        self.max_tool_errors = max_tool_errors
        self.consecutive_retries = 0
        self.consecutive_tool_errors = 0

    def record_retry(self) -> None:
        self.consecutive_retries += 1

    def record_result(self, success: bool, is_soft_error: bool = False) -> None:
        """Count a failure, unless it is soft: a well-formed call that found nothing."""
        if not success and not is_soft_error:
            self.consecutive_tool_errors += 1

    def reset_retries(self) -> None:
        self.consecutive_retries = 0

    def reset_errors(self) -> None:
        self.consecutive_tool_errors = 0

    @property
    def retries_exhausted(self) -> bool:
        return self.consecutive_retries > self.max_retries

    @property
    def tool_errors_exhausted(self) -> bool:
        return self.consecutive_tool_errors > self.max_tool_errors
