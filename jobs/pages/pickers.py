"""The schedule editor's pickers. They read their values off the calendar string, and edit only their own clauses."""

from contextlib import suppress
from typing import Any

from django import forms

from jobs.calendar import CalendarError, parse
from jobs.calendar.syntax import SUB_DAILY_SECONDS, WEEKDAYS, Rule
from jobs.scheduled import written_in_calendar

PRESETS = {
    "Every 15 minutes": "FREQ=MINUTELY;INTERVAL=15",
    "Hourly": "FREQ=HOURLY;BYMINUTE=0",
    "Nightly": "FREQ=DAILY;BYHOUR=4;BYMINUTE=0",
    "Weekday mornings": "FREQ=DAILY;BYDAY=MON,TUE,WED,THU,FRI;BYHOUR=7;BYMINUTE=0",
    "Month end": "FREQ=MONTHLY;BYMONTHDAY=-1;BYHOUR=23;BYMINUTE=0",
    "Last weekday": "FREQ=MONTHLY;BYDAY=MON,TUE,WED,THU,FRI;BYSETPOS=-1;BYHOUR=18;BYMINUTE=0",
}
_UNITS = {
    "SECONDLY": "seconds",
    "MINUTELY": "minutes",
    "HOURLY": "hours",
    "DAILY": "days",
    "WEEKLY": "weeks",
    "MONTHLY": "months",
    "YEARLY": "years",
}
_CLAUSES_OF = {
    "interval": ("INTERVAL",),
    "weekdays": ("BYDAY",),
    "month_day": ("BYMONTHDAY",),
    "time": ("BYHOUR", "BYMINUTE", "BYSECOND", "BYTIME"),
    "exclude": ("EXCLUDE",),
}


class Pickers(forms.Form):
    prefix = "pick"

    interval = forms.IntegerField(label="Every", min_value=1, required=False)
    frequency = forms.ChoiceField(label="Unit", choices=[("", "no repeat"), *_UNITS.items()], required=False)
    time = forms.TimeField(label="At", required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    month_day = forms.ChoiceField(
        label="Day of month", choices=[("", "any"), *((day, day) for day in range(1, 32)), (-1, "last")], required=False
    )
    exclude = forms.CharField(label="Except on", required=False, widget=forms.Select)
    weekdays = forms.MultipleChoiceField(
        label="Weekdays",
        choices=[(day, day.title()) for day in WEEKDAYS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    @classmethod
    def showing(cls, text: str, day_lists: list[str]) -> Pickers:
        rule, initial = _rule_in(text), dict[str, Any]()
        if rule:
            initial = {"frequency": rule.frequency, "interval": rule.interval}
            initial["weekdays"] = [WEEKDAYS[weekday.day] for weekday in rule.byday if not weekday.nth]
            if len(rule.byhour) == 1 and len(rule.byminute) < 2:
                initial["time"] = f"{rule.byhour[0]:02}:{(rule.byminute or [0])[0]:02}"
            initial["month_day"] = rule.bymonthday[0] if len(rule.bymonthday) == 1 else ""
            initial["exclude"] = ",".join(written_in_calendar(each.name) for each in rule.exclude)
        pickers = cls(initial=initial, label_suffix="")
        frequency = initial.get("frequency", "")
        shown = {"frequency", "interval", "weekdays"} if frequency else {"frequency"}
        shown |= {"time"} if frequency and frequency not in SUB_DAILY_SECONDS else set()
        shown |= {"month_day"} if frequency in ("MONTHLY", "YEARLY") else set()
        offered = sorted({*map(written_in_calendar, day_lists), initial.get("exclude", "")} - {""})
        pickers.fields["exclude"].widget.choices = [("", "no days"), *((name, name) for name in offered)]
        shown |= {"exclude"} if rule and not rule.from_cron and offered else set()
        pickers.fields = {name: field for name, field in pickers.fields.items() if name in shown}
        pickers.fields["frequency"].label = "Unit" if frequency else "Repeats in"
        return pickers

    def edited(self, text: str, picker: str) -> str:
        """`text` with what `picker` now says."""
        if not self.is_valid():
            return text
        if not (frequency := self.cleaned_data["frequency"]):
            return ""
        rule = _rule_in(text)
        clauses = [clause.strip() for clause in text.upper().split(";")[1:] if clause.strip()] if rule else []
        if picker in _CLAUSES_OF and rule and not rule.from_cron:
            kept = [clause for clause in clauses if clause.partition("=")[0].strip() not in _CLAUSES_OF[picker]]
            return ";".join([f"FREQ={frequency}", *kept, *self._clauses(picker, frequency)])
        own = [clause for name in _CLAUSES_OF if name != "exclude" for clause in self._clauses(name, frequency)]
        named = [clause for clause in clauses if clause.startswith(("INCLUDE", "EXCLUDE", "INTERSECT"))]
        return ";".join([f"FREQ={frequency}", *own, *named])

    def _clauses(self, picker: str, frequency: str) -> list[str]:
        if not (value := self.cleaned_data[picker]):
            return []
        if picker == "time":
            return [f"BYHOUR={value.hour}", f"BYMINUTE={value.minute}"] * (frequency not in SUB_DAILY_SECONDS)
        if picker == "exclude":
            return [f"EXCLUDE={value}"]
        if picker == "month_day":
            return [f"BYMONTHDAY={value}"] * (frequency in ("MONTHLY", "YEARLY"))
        return [f"BYDAY={','.join(value)}"] if picker == "weekdays" else [f"INTERVAL={value}"] * (value > 1)


def _rule_in(text: str) -> Rule | None:
    with suppress(CalendarError):
        if isinstance(rule := parse(text), Rule) and rule.frequency in _UNITS:
            return rule
    return None
