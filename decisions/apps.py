from django.apps import AppConfig


class DecisionsConfig(AppConfig):
    name = "decisions"

    def ready(self) -> None:
        from decisions.ledger.signals import entries_imported, ledger_changed
        from decisions.notifications.handlers import notify_of_entries, notify_of_import
        from decisions.notifications.inbox import notified
        from decisions.notifications.mail.outbox import queue_notifications
        from decisions.notifications.webhooks.handlers import announce_entries, announce_import
        from decisions.notifications.webhooks.subscriptions import watch_roles

        ledger_changed.connect(notify_of_entries)
        entries_imported.connect(notify_of_import)
        notified.connect(queue_notifications)
        ledger_changed.connect(announce_entries)
        entries_imported.connect(announce_import)
        watch_roles()
