from django.apps import AppConfig


class ConflictsConfig(AppConfig):
    name = "conflicts"

    def ready(self) -> None:
        from conflicts.approving.asking import follow_leaving, follow_sign_offs
        from conflicts.judging.following import follow_ledger
        from conflicts.judging.on_imports import verdicts_on
        from conflicts.sweeping.following import follow_document
        from decisions.accounts.members import member_left
        from decisions.documents.signals import document_changed
        from decisions.ledger.signals import ledger_changed
        from decisions.undoing.review import work_on_import_wanted

        ledger_changed.connect(follow_ledger)
        ledger_changed.connect(follow_sign_offs)
        member_left.connect(follow_leaving)
        work_on_import_wanted.connect(verdicts_on)
        document_changed.connect(follow_document)
