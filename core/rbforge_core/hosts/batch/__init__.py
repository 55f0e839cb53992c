"""One tool over many inputs, on this machine's cores or on workers."""
