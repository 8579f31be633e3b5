from django.contrib.auth import views as auth
from django.urls import include, path

from decisions.accounts import member_views
from decisions.accounts import views as accounts_views
from decisions.comments import views as comments_views
from decisions.exports import views as exports_views
from decisions.imports import views as imports_views
from decisions.jobs import views as jobs_views
from decisions.notifications import views as notifications_views
from decisions.notifications.webhooks import views as webhooks_views

_project = [
    path("entries/<int:seq>/comments/", comments_views.entry_comments, name="entry_comments"),
    path("following/", notifications_views.following, name="following"),
    path("webhooks/", webhooks_views.webhooks, name="webhooks"),
    path("import/", imports_views.import_page, name="import"),
    path("import/<int:key>/", imports_views.import_preview, name="import_preview"),
    path("export/<slug:format>/", exports_views.download, name="export"),
    path("exports/<uuid:export_id>/", exports_views.export_ready, name="export_ready"),
    path("exports/<uuid:export_id>/file/", exports_views.export_file, name="export_file"),
    path("jobs/", jobs_views.job_list, name="jobs"),
    path("jobs/<uuid:id>/", jobs_views.job_page, name="job"),
    path("members/", member_views.members, name="members"),
    path("members/invite/", member_views.invite, name="invite"),
    path("members/remove/", member_views.remove, name="remove_member"),
    path("members/names/", member_views.aliases, name="aliases"),
]
urlpatterns = [
    path("for-me/", notifications_views.for_me, name="for_me"),
    path("p/<slug:slug>/", include(_project)),
    path("sign-in/", auth.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign_in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign_out"),
    path("welcome/", accounts_views.first_admin, name="first_admin"),
    path("join/", accounts_views.join, name="join"),
    path("forgot-password/", notifications_views.forgot_password, name="forgot_password"),
    path("stop-mail/", notifications_views.stop_mail, name="stop_mail"),
    path("account/mail/", notifications_views.mail_choice, name="mail_choice"),
    path("reset/", accounts_views.reset_password, name="reset_password"),
    path("account/", accounts_views.tokens, name="tokens"),
    path("account/password/", accounts_views.change_password, name="change_password"),
    path("jobs/<uuid:id>/", jobs_views.site_job_page, name="site_job"),
    path("people/", accounts_views.people, name="people"),
]
