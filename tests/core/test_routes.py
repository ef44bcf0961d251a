"""Walks every page and API route as everyone. routes.txt says who may do what, and ROUTES=REGEX picks some."""

import os
import re
import socket
from html.parser import HTMLParser

from schedulerweb.core.models import Role, User
from schedulerweb.core.pages import shell
from schedulerweb.core.pages.shell import BANNERS
from tests.support.routes import World, known_routes, served
from tests.support.walker import Walker, methods_of


class Markup(HTMLParser):
    was_injected = False

    def handle_starttag(self, tag, attributes):
        self.was_injected |= tag == "x-x" or "x-x" in dict(attributes)


def became_more_than_text(response, text):
    content_type = response.get("Content-Type", "")
    if "csv" in content_type:
        return bool(re.search(r'(^|,)"?=confidential', text, re.MULTILINE))
    if "x-x" in text and re.search("html|svg", content_type):
        (markup := Markup()).feed(text)
        return markup.was_injected
    return False


def faults_of(walker, route, method, request):
    level = route.read if method == "GET" else route.change
    response, text, written = walker.ask(route, method, *request)
    status, is_allowed = response.status_code, walker.reaches(route.needs(method))
    is_refused = status in (401, 403, 404, 405) or response.get("Location", "").startswith("/login/?next=")
    if status >= 500 and not (route.pattern == "healthz" and status == 503):
        yield f"fails with {status}"
    elif is_allowed and is_refused and level != "-":
        yield f"is refused with {status}"
    elif not is_allowed and not is_refused and not ("soft" in route.flags and method != "GET"):
        yield f"is let in with {status}"
    if written and (method == "GET" or level == "-" or not is_allowed):
        yield f"writes {written}"
    elif written and status < 400 and "core_auditentry" not in written and "unaudited" not in route.flags:
        yield f"writes {written} with no audit entry"
    elif "soft" in route.flags and method != "GET" and is_allowed and not written:
        yield "changes nothing, so its refusals prove nothing"
    # A refusal may repeat a name that was asked for.
    private = "confidential" if "hush" in str(request).lower() else r"confidential|\bhush(\b|_)"
    if not walker.reaches("viewer") and "<token>" not in route.pattern and re.search(private, text, re.IGNORECASE):
        yield "sees what belongs to SALES"
    if "a-secret" in text:
        yield "sees a password"
    if walker.name == "root" and became_more_than_text(response, text):
        yield "gets a user's text as markup or a formula"


def chosen(walkers, route, method):
    """Each who must be refused, the lowest who must be let in, and root to read. WALK=all takes the others too."""
    level = route.needs(method)
    allowed = [each for each in walkers if each.reaches(level) and each.name not in ("outsider", "root")]
    spared = allowed[1:] + [each for each in walkers if each.name == "root" and allowed and method != "GET"]
    # The outsider has all that someone with no role has.
    spared += [each for each in walkers if each.name == "roleless" and level in ("viewer", "operator", "editor")]
    return [each for each in walkers if each not in spared or os.environ.get("WALK") == "all"]


def test_the_table_knows_every_route():
    unknown, gone = set(served()) - known_routes().keys(), known_routes().keys() - set(served())
    assert not unknown and not gone, f"In tests/core/routes.txt, add {sorted(unknown)} and remove {sorted(gone)}."


def test_every_route_lets_in_exactly_those_whom_the_table_names(visitor, tmp_path, monkeypatch):
    """It also audits what it changes, shows outsiders nothing, and keeps users' text as text."""

    def no_network(*_, **__):
        raise OSError("The walk connects to nothing.")

    world = World(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", no_network)
    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    monkeypatch.setattr(shell, "_sidebar", lambda _: [])
    roleless = visitor(Role.VIEWER, "HR")
    User.objects.get(pk=roleless.user.pk).memberships.all().delete()
    walkers = [
        Walker("anonymous", "anyone"),
        Walker("roleless", "user", roleless),
        Walker("outsider", "user", visitor(Role.ADMIN, "HR")),
        *(Walker(role.word, role.word, visitor(role, "SALES")) for role in Role),
        Walker("root", "root", visitor()),
    ]
    faults = {}
    for route in known_routes().values():
        if not re.search(os.environ.get("ROUTES", ""), route.pattern):
            continue
        request = world.request_for(route)
        # The sidebar and the banners are the same on every page, and would take a quarter of the time.
        monkeypatch.setattr(shell, "BANNERS", BANNERS if route.pattern == "banners/" else [])
        for method in methods_of(route, request[0], walkers[0].api):
            for walker in chosen(walkers, route, method):
                for fault in faults_of(walker, route, method, request):
                    faults.setdefault(f"{method} /{route.pattern} {fault}", []).append(walker.name)
    assert not faults, "\n".join(f"{fault}: {', '.join(names)}" for fault, names in faults.items())
