"""Finds runs by job, status, time and error text, for the runs page, the API and the command line."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import django_filters
from django import forms
from django.db.models import Q, QuerySet

from jobs.history import of_jobs, visible_runs
from jobs.models import EndReason, Job, Run, Status
from schedulerweb.core.access import Actor
from schedulerweb.core.definitions.types import read_moment
from schedulerweb.core.errors import Invalid, Problem

# The text of each of RunFilter's fields.
Wanted = Mapping[str, Any]
NEAREST = 20_000
_WITH_ERRORS, _LOST, _BLOCKED, _UNSTARTED = "WITH_ERRORS", "LOST", "BLOCKED", "UNSTARTED"
STATUS_CHOICES = [
    *Status.choices,
    (_WITH_ERRORS, "With errors"),
    (_LOST, "Lost"),
    (_BLOCKED, "Blocked"),
    (_UNSTARTED, "Not yet started"),
]


def _moment_filter(lookup: str, label: str) -> django_filters.DateTimeFilter:
    widget = forms.TextInput({"type": "datetime-local"})
    return django_filters.DateTimeFilter("due_at", lookup, label=label, widget=widget, validators=[_within_our_years])


def _within_our_years(moment: datetime) -> None:
    try:
        read_moment(moment)
    except ValueError as error:
        raise forms.ValidationError(str(error)) from error


class RunFilter(django_filters.FilterSet):
    by_index = True

    job = django_filters.CharFilter(method="by_job", label="Job", widget=forms.SearchInput)
    status = django_filters.ChoiceFilter(method="by_status", label="Status", empty_label="All", choices=STATUS_CHOICES)
    since = _moment_filter("gte", "Due from")
    until = _moment_filter("lte", "Due until")
    error = django_filters.CharFilter(method="by_error", label="Error contains", widget=forms.SearchInput)

    def by_job(self, runs: QuerySet[Run], _: str, text: str) -> QuerySet[Run]:
        """NAMESPACE.NAME means that job, and anything else is part of a name."""
        namespace, dot, name = text.upper().partition(".")
        named = (
            Q(definition__namespace=namespace, definition__name=name)
            if dot
            else Q(definition__name__contains=namespace)
        )
        return runs.filter(of_jobs(Job.objects.filter(named), by_index=self.by_index))

    def by_status(self, runs: QuerySet[Run], _: str, status: str) -> QuerySet[Run]:
        special = {_WITH_ERRORS: Q(with_errors=True), _LOST: Q(status=Status.STOPPED, end_reason=EndReason.LOST)}
        special[_BLOCKED] = Q(status=Status.WAITING, held_by__gt="")
        special[_UNSTARTED] = Q(status__in=[Status.QUEUED, Status.WAITING, Status.READY])
        return runs.filter(special.get(status, Q(status=status)))

    def by_error(self, runs: QuerySet[Run], _: str, text: str) -> QuerySet[Run]:
        return runs.filter(error__gt="", error__icontains=text)


def filtered(actor: Actor, wanted: Wanted, *, by_index: bool = True) -> RunFilter:
    filters = RunFilter(wanted, visible_runs(actor, by_index=by_index).defer("snapshot"))
    filters.by_index = by_index
    return filters


def find_runs(actor: Actor, wanted: Wanted, count: int, before: int = 0) -> list[Run]:
    """The newest, after the run `before`. The nearest runs are looked through first, as they often are enough."""
    filters = filtered(actor, wanted, by_index=False)
    runs, given = filters.qs, getattr(filters.form, "cleaned_data", {})
    rest, order = Q(pk__lt=before) if before else Q(), ["-pk"]
    if given.get("error"):
        # Runs with an error have an index of their own.
        return list(runs.filter(rest)[:count])
    if until := given.get("until"):
        # By their due times, which an index gives from any day on.
        until = Run.objects.filter(pk=before).values_list("due_at", flat=True).first() or until
        rest, order = Q(due_at__lte=until) & (rest and rest | Q(due_at__lt=until)), ["-due_at", "-pk"]
    field = order[0].removeprefix("-")
    if edge := Run.objects.filter(rest).order_by(*order).values_list(field, flat=True)[NEAREST:].first():
        if len(found := list(runs.filter(rest, **{f"{field}__gte": edge}).order_by(*order)[:count])) == count:
            return found
        runs = filtered(actor, wanted).qs
    return list(runs.filter(rest).order_by(*order)[:count])


def matching(actor: Actor, wanted: Wanted) -> QuerySet[Run]:
    """The list shows a bad filter's error and ignores it, but an action must not then take every run."""
    if not (filters := filtered(actor, wanted)).is_valid():
        raise Invalid(*(Problem(" ".join(errors), (name,)) for name, errors in filters.errors.items()))
    runs: QuerySet[Run] = filters.qs
    return runs
