"""Notifications: "For me", mail and webhooks."""
