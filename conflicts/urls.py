from django.urls import include, path

from conflicts.judging import inbox
from conflicts.judging import views as judging_views
from conflicts.plan import views as plan_views
from conflicts.proposals import correction_views
from conflicts.proposals import views as proposals_views
from conflicts.proposals.notes import views as notes_views
from conflicts.proposals.sign_off import views as sign_off_views
from conflicts.sweeps import document_views
from conflicts.sweeps import views as sweeps_views
from conflicts.tuning import stopword_views, word_list_views
from conflicts.tuning import views as tuning_views

_project = [
    path("propose/", proposals_views.propose, name="propose"),
    path("from-notes/", notes_views.from_notes, name="from_notes"),
    path("from-notes/<uuid:notes_id>/", notes_views.notes_drafts, name="notes_drafts"),
    path("entries/<int:seq>/correct/", correction_views.correct_page, name="correct"),
    path("entries/<int:seq>/approvers/", sign_off_views.approvers_page, name="approvers"),
    path("entries/<int:seq>/approval/", sign_off_views.approval_page, name="approval"),
    path("plan/", plan_views.plan_page, name="plan"),
    path("plan/tasks/<int:seq>/reopen/", plan_views.reopen_task, name="reopen_task"),
    path("conflicts/", inbox.inbox, name="conflicts"),
    path("conflicts/existing/", inbox.existing, name="existing_conflicts"),
    path("conflicts/report/", inbox.report_conflict, name="report_conflict"),
    path("conflicts/<int:number>/", judging_views.conflict_page, name="conflict"),
    path(
        "conflicts/<int:number>/comments/",
        judging_views.conflict_comments,
        name="conflict_comments",
    ),
    path("conflicts/<int:number>/report/", judging_views.download, name="conflict_report"),
    path("check-document/", document_views.check_document, name="check_document"),
    path(
        "check-document/<uuid:check_id>/", document_views.checked_document, name="checked_document"
    ),
    path("revise-document/<path:path>", document_views.revise_document, name="revise_document"),
    path("sweeps/", sweeps_views.sweeps, name="sweeps"),
    path("tuning/", stopword_views.tuning, name="tuning"),
    path("tuning/trend/", tuning_views.trend_page, name="trend"),
    path("tuning/history/", tuning_views.history_page, name="settings_history"),
    path("tuning/words/", word_list_views.word_lists, name="words"),
    path("tuning/sensitivity/", tuning_views.sensitivity_page, name="sensitivity"),
    path("tuning/backtest/", tuning_views.backtest_page, name="backtest"),
    path("tuning/replays/<uuid:job_id>/", tuning_views.approve_replay, name="approve_replay"),
]
urlpatterns = [
    path("p/<slug:slug>/", include(_project)),
]
