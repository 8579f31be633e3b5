from django.apps import AppConfig


class DecisionsConfig(AppConfig):
    name = "decisions"

    def ready(self) -> None:
        from decisions.jobs.kinds import discover_kinds
        from decisions.ledger.signals import entries_imported, ledger_changed
        from decisions.mail.choices import queue_notifications
        from decisions.notifications.from_imports import tell_of_import
        from decisions.notifications.from_ledger import tell_of_entries
        from decisions.notifications.telling import notified
        from decisions.webhooks.ledger_events import announce_entries, announce_import
        from decisions.webhooks.makers import watch_roles

        ledger_changed.connect(tell_of_entries)
        entries_imported.connect(tell_of_import)
        notified.connect(queue_notifications)
        ledger_changed.connect(announce_entries)
        entries_imported.connect(announce_import)
        watch_roles()
        discover_kinds()
