from django import template
from django.contrib.auth.models import User

from decisions.notifications.inbox import open_items

register = template.Library()


@register.simple_tag
def count_for(user: User) -> int:
    return open_items(user).count()
