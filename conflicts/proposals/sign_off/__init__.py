"""Sign-off: a proposal waits until each of its named approvers has approved it."""
