"""Form fields. A job's form has a hundred, nearly all blank, and a template takes long over each."""

from functools import lru_cache

from django import forms, template
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

register = template.Library()

# All that these show is in their attributes. A subclass may show more, such as suggestions.
_PLAIN_WIDGETS = (forms.TextInput, forms.Textarea, forms.CheckboxInput)


@lru_cache(maxsize=1024)
def _place_for(*looks: object) -> list[SafeString]:
    """The markup of a blank field with these looks, once someone has put it in."""
    return []


@register.simple_tag
def form_field(field: forms.BoundField) -> SafeString:
    widget, known = field.field.widget, list[SafeString]()
    if type(widget) in _PLAIN_WIDGETS and not field.form.is_bound and not field.value():
        words = (field.html_name, field.auto_id, field.label, field.help_text, repr(field.value()))
        kind: object = (type(widget), getattr(widget, "input_type", ""), type(field.label), type(field.help_text))
        known = _place_for(words, kind, *field.build_widget_attrs(widget.attrs).items())
    if not known:
        known.append(render_to_string("parts/field.html", {"field": field}))
    return known[0]
