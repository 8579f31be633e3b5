from django import template
from django.template.loader import render_to_string

from decisions.comments.threads import Thread, thread_of_entry
from decisions.comments.views import thread_context

register = template.Library()
register.filter("thread", thread_of_entry)


@register.simple_tag(takes_context=True)
def discussion(context: template.Context, thread: Thread) -> str:
    """The comments and their forms. The public gets nothing, not even a count."""
    if not context["access"].is_member:
        return ""
    request = context["request"]
    return render_to_string("comments/thread.html", thread_context(request, thread), request)
