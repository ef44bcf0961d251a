"""Chains."""

from typing import Any

from schedulerweb.transfer.oracle.converting import events
from schedulerweb.transfer.oracle.converting.fields import Fields, Unusable, duration, truth
from schedulerweb.transfer.oracle.converting.jobs import RESTARTS, enabled_for_jobs, lend_credential, runs_elsewhere
from schedulerweb.transfer.oracle.replay.names import read_name
lazy from chains.rules import RuleError, parse_rule


def chain(fields: Fields) -> dict[str, Any]:
    steps, rules = [], []
    for name, part in fields.thing.parts["steps"].items():
        own = fields.of(part, f"step {name}")
        try:
            steps.append({"name": name} | _step(own))
        except Unusable as error:
            own.say("error", f"it is left out, as {error}.")
    for key, part in fields.thing.parts["rules"].items():
        name = key if isinstance(key, str) else ""
        own = fields.of(part, f"rule {name}" if name else "a rule")
        condition, action = (own.need(each).strip() for each in ("condition", "action"))
        try:
            parse_rule(name, condition, action)
        except RuleError as error:
            own.say("error", f"it is left out. In its {error.part}: {error}")
        else:
            rules.append({"name": name, "condition": condition, "action": action} | own.comments())
    if rule_set := fields.take("rule_set_name"):
        fields.say(
            "note" if rules else "error", f"only rules from DEFINE_CHAIN_RULE are read, not those of {rule_set}."
        )
    elif steps and not fields.thing.parts["rules"]:
        fields.say("error", "it has no rules. GET_DDL may leave them out: extract them from DBA_SCHEDULER_CHAIN_RULES.")
    data = {"steps": steps, "rules": rules} | fields.copy(duration, "evaluation_interval")
    return data | fields.comments() | enabled_for_jobs(fields)


def _step(fields: Fields) -> dict[str, Any]:
    data = _work(fields) if "program_name" in fields.left else {"event": _event(fields)}
    flags = fields.copy(truth, "skip", "pause", "pause_before", *RESTARTS)
    if timeout := fields.copy(duration, "timeout"):
        fields.say("warning", "Oracle ignores its timeout. Here the step fails when that passes.")
    runs_elsewhere(fields)
    fields.finish()
    return data | timeout | {flag: True for flag, is_set in flags.items() if is_set}


def _work(fields: Fields) -> dict[str, Any]:
    name = fields.need("program_name", lambda text: read_name(str(text)))
    found = fields.find(name, ("program",)) or fields.find(name, ("chain",))
    if not found and fields.find(name, ("job",)):
        advice = f"Create a program {name.bare} with the action of that job, and the step will run it"
        fields.say("error", f"{name} is a job, but a step runs a program or a chain. {advice}.")
    kind = found.kind if found else "program"
    lend_credential(fields, found)
    return {kind: fields.written(name, (kind,))}


def _event(fields: Fields) -> dict[str, Any]:
    if not (name := fields.name("event_schedule_name")):
        return events.listens_for(fields)
    if not (schedule := events.of_event_schedule(fields, name, "event_schedule_name")):
        if fields.find(name, ("file_watcher",)):
            return {"file_watcher": fields.written(name, ("file_watcher",))}
        raise Unusable(f"these files create no event schedule {name}")
    event = events.listens_for(schedule)
    fields.thing.is_partial |= schedule.thing.is_partial
    named = event.keys() & {"file_watcher", "event_job"}
    return event | {field: events.seen_from(fields, schedule, event[field]) for field in named}
