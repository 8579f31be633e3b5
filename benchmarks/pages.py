"""The pages that `side_by_side` times, and the team whose work gives them content."""

from datetime import timedelta
from urllib.parse import urlencode

from benchmarks.ledgers import DOMAINS, Writer

_VISITS = 40
_LIST_PAGES = 10
_PEOPLE = ("Ana Silva", "Ben Okoro", "Chloe Martin", "Dev Patel", "Emi Sato", "Finn Berg")
_RECENT_DECISIONS = 120
_DOCUMENTS = 6


def add_member():
    """Adds the domains, and an ordinary member of every project. Prints the member's token."""
    from django.contrib.auth.models import User

    from decisions.accounts.access import create_token
    from decisions.models import Project
    from decisions.projects import create_domain

    member = User.objects.create_user("member")
    for project in Project.objects.all():
        project.memberships.create(user=member, role="contributor")
    for name in DOMAINS:
        create_domain(Project.objects.get(slug="acme"), name)
    print(create_token(member, name="bench"))


def add_team():
    """Adds colleagues, documents, and recent decisions with their conflicts and verdicts.

    Prints the member's session, an admin's session, and the number of conflicts.
    """
    from django.contrib.auth.models import User
    from django.test import Client

    from decisions.documents.store import save_document
    from decisions.models import Project
    from decisions.notifications.inbox import follow_only

    project, writer = Project.objects.get(slug="acme"), Writer(seed=4)
    team = [User.objects.create_user(name.split()[0].lower(), first_name=name) for name in _PEOPLE]
    admin, member = team[0], User.objects.get(username="member")
    for user in team:
        project.memberships.create(user=user, role="admin" if user is admin else "contributor")
    follow_only(project, member, DOMAINS[:2])
    _decide(project, [member, *team], writer)
    for n in range(_DOCUMENTS):
        sections = (f"## {writer.what()}\n\n{writer.why()} {writer.what()}.\n" for _ in range(20))
        save_document(project, f"guide-{n}.md", "\n".join(sections), user=admin)

    def session_of(user):
        browser = Client()
        browser.force_login(user)
        return browser.cookies["sessionid"].value

    print(session_of(member), session_of(admin), project.conflicts.count())


def _decide(project, team, writer):
    """Every other decision changes a number of the one before. Half the warnings get a verdict."""
    from conflicts.capture import capture
    from conflicts.judging.outcomes import Verdict
    from conflicts.judging.recording import Actor
    from conflicts.judging.verdicts import judge
    from decisions.ledger.drafts import Draft

    for n in range(_RECENT_DECISIONS):
        if n % 2 == 0:
            subject, domain = " ".join(writer.words(3)), writer.random.choice(DOMAINS)
        user = writer.random.choice(team)
        draft = Draft(
            type="proposal" if n % 10 == 9 else "decision",
            what=f"Keep {subject} records for {30 + n} days",
            why=writer.why(),
            domain=domain,
            owner=user.username,
            **({"review_on": str(project.today() + timedelta(days=n))} if n % 6 == 0 else {}),
        )
        capture(project, draft, Actor.now(user))
    for n, conflict in enumerate(list(project.conflicts.order_by("number"))[::2]):
        verdict = Verdict(outcome="false_positive" if n % 3 else "document", rationale=writer.why())
        judge(conflict, verdict, Actor.now(writer.random.choice(team)))


def member_pages(size, conflicts):
    """For each page, the requests to time: a path, and for a POST its form."""
    writer = Writer(seed=3)
    pick, words = writer.random, lambda: "+".join(writer.words(2))

    def month(n):
        return f"{2020 + n % 5}-{n % 12 + 1:02}"

    in_project = {
        "overview": lambda n: "",
        "list": lambda n: f"decisions/?page={n % _LIST_PAGES + 1}",
        "search": lambda n: f"decisions/?q={words()}",
        "question": lambda n: f"decisions/?q=what+did+we+decide+about+{words()}+and+why%3F",
        "decision": lambda n: f"entries/{pick.randint(1, size + _RECENT_DECISIONS)}/",
        "conflicts": lambda n: "conflicts/",
        "conflict": lambda n: f"conflicts/{pick.randint(1, conflicts)}/",
        "new decision": lambda n: "propose/",
        "domains": lambda n: "domains/",
        "domain": lambda n: f"domains/{pick.choice(DOMAINS)}",
        "summary": lambda n: f"summary/?since={month(n)}-01&until={month(n)}-28",
        "timeline": lambda n: "timeline/",
        "documents": lambda n: "documents/",
        "document": lambda n: f"documents/guide-{n % _DOCUMENTS}.md",
    }
    on_site = {
        "for me": lambda n: "/for-me/",
        "projects": lambda n: "/",
        "site search": lambda n: f"/search/?q={words()}",
    }
    return _visits(in_project, "/p/acme/") | _visits(on_site, "")


def fragments():
    """What a page fetches while someone types."""
    writer = Writer(seed=5)
    typed = [urlencode({"what": writer.what(), "why": writer.why()}) for _ in range(_VISITS)]
    palette = {"palette": lambda n: "jump/?q=" + "+".join(writer.words(2))}
    return {"live check": [("/p/acme/propose/", form) for form in typed]} | _visits(
        palette, "/p/acme/"
    )


def admin_pages():
    """Tuning is last, since it starts a job."""
    return {name: [(f"/p/acme/{name}/",)] * _VISITS for name in ("members", "settings", "tuning")}


def _visits(pages, prefix):
    return {name: [(prefix + path(n),) for n in range(_VISITS)] for name, path in pages.items()}
