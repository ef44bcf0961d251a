"""The web server behind a TLS proxy, with an OpenID Connect provider."""

import re
import ssl
import subprocess
import sys
from ipaddress import ip_network

import httpx
import pytest
from playwright.sync_api import expect

from schedulerweb.config import ConfigError
from schedulerweb.core.pages.middleware import client_address
from schedulerweb.core.sso.provider import read_group_roles
from tests.support.browser import PATIENCE_MS, check_page, go_to
from tests.support.certificates import self_signed
from tests.support.identity_provider import CLIENT_ID, CLIENT_SECRET, Provider, Proxy, serving
from tests.support.installation import CHECKOUT, PASSWORD, Installation
from tests.support.waiting import wait_for


class Visitor(httpx.Client):
    def __init__(self, site, address="127.0.0.1"):
        transport = httpx.HTTPTransport(verify=ssl.create_default_context(cafile=site.ca), local_address=address)
        options = {"headers": {"Origin": site.public}, "follow_redirects": True, "timeout": 60}
        super().__init__(base_url=site.public, transport=transport, **options)
        self.provider = site.provider
        self.get("/login/")

    def submit(self, path, headers=None, **fields):
        return self.post(
            path, data=fields | {"csrfmiddlewaretoken": self.cookies["schedulerweb_csrf"]}, headers=headers
        )

    def start(self, claims, id_token=None, **fields):
        self.provider.claims, self.provider.id_token = claims, id_token or {}
        return self.submit("/sso/login/", **fields).headers["Refresh"].partition("url=")[2]

    def sign_on(self, claims, **options):
        return self.get(self.start(claims, **options))

    @property
    def name(self):
        return re.search("<h1>(.*)</h1>", self.get("/account/").text)[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory, embedded_model):
    site = Installation(tmp_path_factory.mktemp("site"))
    site.copy_home_of(embedded_model)  # Made before single sign-on is set, which therefore needs no migration.
    site.ca = site.environment["REQUESTS_CA_BUNDLE"] = str(site.folder / "ca.pem")
    site.environment["NO_PROXY"] = site.environment["no_proxy"] = "127.0.0.1"
    tls = self_signed(site.folder / "ca.pem")
    with serving(Provider, tls) as site.provider, serving(Proxy, tls, upstream=site.port) as proxy:
        site.public = proxy.url
        site.set(BASE_URL=proxy.url, OIDC_ISSUER=site.provider.url, OIDC_CLIENT_ID=CLIENT_ID)
        site.set(OIDC_CLIENT_SECRET=CLIENT_SECRET, OIDC_ROLES="dba=admin; ops=sales:operator; it=SALES:editor")
        site.start("web", "--port", site.port)
        wait_for(lambda: site.request("GET", "/login/")[0] == 200, "the web server")
        yield site
    site.shut_down()


def test_roles_follow_groups_and_leave_alone_what_an_admin_gave(site):
    def rights(*groups, **claims):
        Visitor(site).sign_on({"sub": "1", "preferred_username": "first", "groups": groups} | claims)
        user = site.api("GET", "/users/first")
        return user["admin"], user["roles"], user["email"]

    assert rights(email="a@example.com") == (False, {}, "")
    assert rights("ops", "it", "dba") == (True, {"SALES": "editor"}, "")
    site.api("PUT", "/namespaces/default/roles/first", {"role": "viewer"})
    verified = {"email": "a@example.com", "email_verified": True, "preferred_username": "admin"}
    assert rights("ops", **verified) == (False, {"DEFAULT": "viewer", "SALES": "operator"}, "a@example.com")
    assert rights()[1] == {"DEFAULT": "viewer"}
    site.api("PATCH", "/users/first", {"active": False})
    assert "deactivated" in Visitor(site).sign_on({"sub": "1"}).text
    site.api("DELETE", "/users/first")


def test_neither_a_name_nor_an_address_takes_an_account_over_but_its_owner_can_link_it(site):
    site.api("POST", "/users", {"username": "local", "password": PASSWORD, "email": "local@example.com"})
    visitor, claims = Visitor(site), {"sub": "2", "preferred_username": "LOCAL"}
    assert "There is already a user LOCAL" in visitor.sign_on(claims, link="").text
    assert visitor.name == "Log in"
    visitor.sign_on({"sub": "3", "email": "local@example.com", "email_verified": True})
    assert visitor.name == "local@example.com"
    visitor.submit("/login/", username="local", password=PASSWORD)
    assert "belongs to the user local@example.com" in visitor.sign_on({"sub": "3"}, link="").text
    visitor.sign_on(claims, link="")
    assert (later := Visitor(site)).sign_on(claims, next=site.provider.url).url.port == later.base_url.port
    assert later.name == "local"


def test_an_answer_that_is_not_for_us_or_for_this_browser_logs_nobody_in(site):
    visitor, other = Visitor(site), Visitor(site)
    for wrong in ({"aud": "another"}, {"iss": "https://another"}, {"exp": 1}, {"sub": "another"}):
        assert visitor.sign_on({"sub": "4"}, id_token=wrong).status_code == 502
    assert other.get(visitor.start({"sub": "4"})).status_code == 401
    assert visitor.name == other.name == "Log in"


def test_throttling_goes_by_the_address_that_the_proxy_saw(site):
    site.api("POST", "/users", {"username": "night", "password": PASSWORD})
    guesser, owner = Visitor(site, "127.0.0.2"), Visitor(site, "127.0.0.3")
    invented = {"X-Forwarded-For": "127.0.0.3"}
    for _ in range(10):
        answer = guesser.submit("/login/", invented, username="night", password="wrong")
    assert answer.status_code == 429
    answer = owner.submit("/login/", username="night", password=PASSWORD)
    assert answer.headers["Strict-Transport-Security"] == "max-age=2592000"
    log = site.api("GET", "/audit?subject=night&limit=2")
    assert [(each["action"], each["note"]) for each in log] == [
        ("log in", "From 127.0.0.3"),
        ("lock out", "From 127.0.0.2"),
    ]


def test_the_deployment_check_is_clean_and_plain_http_is_redirected(site):
    command = [sys.executable, CHECKOUT / "manage.py", "check", "--deploy"]
    result = subprocess.run(command, env=site.environment, capture_output=True, text=True)
    assert result.stdout + result.stderr == "System check identified no issues (2 silenced).\n"
    answer = httpx.get(f"{site.url}/login/", headers={"X-Forwarded-Proto": "http"}, trust_env=False, timeout=60)
    assert answer.headers["Location"] == f"{site.public}/login/"


def test_in_a_browser_someone_signs_on_and_manages_a_user(site, browser):
    with browser.new_context(ignore_https_errors=True, viewport={"width": 1360, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        site.provider.claims, site.provider.id_token = {"sub": "5", "preferred_username": "dba", "groups": "dba"}, {}
        page.goto(f"{site.public}/users/new/")
        page.get_by_role("button", name="Use single sign-on").click()
        page.get_by_label("Username").and_(page.locator("#main *")).fill("day")
        page.get_by_role("button", name="Create user").click()
        expect(page.get_by_role("status")).to_contain_text(f"{site.public}/reset/")
        page.get_by_role("link", name="Go to their roles").click()
        page.get_by_role("button", name="Set role").click()
        page.get_by_label("What it is for").fill("reports")
        page.get_by_label("Days it lasts").fill("30")
        page.get_by_role("button", name="Create token").click()
        expect(page.get_by_role("status")).to_contain_text("sw_")
        check_page(page, "user")
        page.get_by_role("button", name="Take away").click()
        expect(page.get_by_text("None yet.")).to_be_visible()
        go_to(page, "Audit log")
        expect(page.locator(".changes li").first).to_contain_text("Role: viewer none")
        check_page(page, "audit")


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "client"),
    [
        ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
        ("10.0.0.1", "198.51.100.1, 192.0.2.1:4711, 10.0.0.2", "192.0.2.1"),
        ("10.0.0.1", "[2001:db8::1]:4711", "2001:db8::1"),
        ("10.0.0.1", "unknown", "10.0.0.1"),
        ("10.0.0.1", "", "10.0.0.1"),
    ],
)
def test_only_trusted_proxies_are_believed(settings, peer, forwarded_for, client):
    settings.TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    assert client_address(peer, forwarded_for) == client


def test_group_roles_take_a_directorys_names_and_refuse_what_is_unclear():
    assert read_group_roles("CN=DBA,OU=Admin,DC=corp = admin; night desk=sales:Operator;") == [
        ("CN=DBA,OU=Admin,DC=corp", "", "ADMIN"),
        ("night desk", "SALES", "OPERATOR"),
    ]
    for unclear in ("dba", "dba=viewer", "dba=SALES:boss", "dba=admin, ops=SALES:viewer"):
        with pytest.raises(ConfigError, match="cannot read"):
            read_group_roles(unclear)
