"""The Slack app. Importing these modules must not need the `slack` extra."""
