from django.apps import AppConfig


class ConflictsConfig(AppConfig):
    name = "conflicts"

    def ready(self) -> None:
        from conflicts.judging.status import update_affected_conflicts as follow_ledger
        from conflicts.proposals.sign_off.notifications import notify_admins_of_departure
        from conflicts.proposals.sign_off.notifications import notify_of_departure as follow_leaving
        from conflicts.proposals.sign_off.notifications import (
            update_sign_off_notifications as follow_sign_offs,
        )
        from conflicts.sweeps.known_list import on_document_changed
        from conflicts.sweeps.quotes import on_ledger_changed as follow_quoted_entries
        from decisions.accounts.members import member_left
        from decisions.documents.store import document_changed
        from decisions.ledger.signals import ledger_changed

        ledger_changed.connect(follow_ledger)
        ledger_changed.connect(follow_quoted_entries)
        ledger_changed.connect(follow_sign_offs)
        member_left.connect(follow_leaving)
        member_left.connect(notify_admins_of_departure)
        document_changed.connect(on_document_changed)
