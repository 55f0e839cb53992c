"""What can watch a goal. Each is called with an event after it has been stored."""
