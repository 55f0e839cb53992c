"""Running a job with its writes staged, so that the real files stay as they are."""
