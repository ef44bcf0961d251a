from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
from django.utils.csp import CSP
from django.utils.functional import lazy

from jobs.calendar import CalendarError, find_zone
from schedulerweb import config
from schedulerweb.core.sso.provider import read_provider

HOME = config.home()
# Lazy, so that `--help` and the linters create no data folder.
SECRET_KEY = lazy(config.secret_key, str)()
BROKER_URL = config.setting("BROKER_URL", "memory://")
SERVER_EMAIL_URL = config.setting("EMAIL_URL")
SERVER_EMAIL_FROM = config.setting("EMAIL_FROM")
ONCALL = config.setting("ONCALL")

BASE_URL = config.setting("BASE_URL", "http://127.0.0.1:8000").rstrip("/")
_base = urlsplit(BASE_URL)
if _base.scheme not in ("http", "https") or not _base.hostname or _base.path:
    raise config.ConfigError("SCHEDULERWEB_BASE_URL must look like https://scheduler.example.com, with no path.")
ALLOWED_HOSTS = [_base.hostname, "localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += config.setting("ALLOWED_HOSTS").replace(",", " ").split()
CSRF_TRUSTED_ORIGINS = [BASE_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _base.scheme == "https"
if SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER, SECURE_SSL_HOST = ("HTTP_X_FORWARDED_PROTO", "https"), _base.netloc
    SECURE_HSTS_SECONDS = 30 * 86400
    # These two ask for HSTS on subdomains and in browsers' built-in lists. The team's other sites are not ours to bind.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
_proxies = config.setting("TRUSTED_PROXIES", "127.0.0.1 ::1" if SECURE_SSL_REDIRECT else "")
try:
    TRUSTED_PROXIES = [ip_network(each, strict=False) for each in _proxies.replace(",", " ").split()]
except ValueError as error:
    raise config.ConfigError(f"SCHEDULERWEB_TRUSTED_PROXIES: {error}. Write it as 10.0.0.5, 172.16.0.0/12.") from error
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "schedulerweb_session", "schedulerweb_csrf"

try:
    _zone = find_zone(config.time_zone())
except CalendarError as error:
    raise config.ConfigError(f"SCHEDULERWEB_TIME_ZONE: {error}") from error
if not isinstance(_zone, ZoneInfo):
    raise config.ConfigError("SCHEDULERWEB_TIME_ZONE must be a region such as Europe/Berlin, not an offset.")
TIME_ZONE = _zone.key
USE_I18N = False


def _database(url: str) -> dict[str, Any]:
    if not url:
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
        options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}
        return {"ENGINE": "schedulerweb.core.sqlite", "NAME": HOME / "schedulerweb.sqlite3", "OPTIONS": options}
    if not url.startswith(("postgres://", "postgresql://")):
        raise config.ConfigError("SCHEDULERWEB_DATABASE_URL must begin with postgresql://. Leave it unset for SQLite.")
    database: dict[str, Any] = environ.Env.db_url_config(url)
    # A server that vanishes without closing its connections must become an error, not a wait of hours.
    patience = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
    return database | {"OPTIONS": patience | database.get("OPTIONS", {})}


DATABASES = {"default": _database(config.setting("DATABASE_URL")) | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
if not BROKER_URL.startswith(("memory://", "redis://", "rediss://", "redis+socket://")):
    raise config.ConfigError("SCHEDULERWEB_BROKER_URL must begin with redis://. Leave it unset for one host.")

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "schedulerweb.core",
    "jobs",
    "jobs.programs",
    "jobs.schedules",
    "jobs.windows",
    "jobs.triggers",
    "jobs.databases",
    "jobs.credentials",
    "jobs.loads",
    "jobs.limits",
    "jobs.retention",
    "chains",
    "chains.step_lists",
    "monitoring",
    "monitoring.forecast",
    "monitoring.oncall",
    "schedulerweb.transfer",
    "schedulerweb.operations",
]
MIDDLEWARE = [
    "schedulerweb.core.pages.middleware.ProxyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "schedulerweb.api.errors.middleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "schedulerweb.core.pages.middleware.LoginRequiredMiddleware",
    "schedulerweb.core.pages.middleware.ViewerMiddleware",
    "axes.middleware.AxesMiddleware",
]
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # A bulk rerun may tick a thousand runs.
DATA_UPLOAD_MAX_NUMBER_FILES = 1001  # An import says itself that more than a thousand are too many.
ROOT_URLCONF = "schedulerweb.urls"

# The wheel carries templates/, static/ and examples/ inside the package; a checkout has them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
EXAMPLES = _assets / "examples"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "schedulerweb.core.pages.shell.context",
            ],
            "builtins": ["schedulerweb.core.templatetags.ui", "django.templatetags.static"],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
    "object-src": [CSP.NONE],
}

AUTH_USER_MODEL = "core.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]
LOGIN_URL, LOGIN_REDIRECT_URL, LOGOUT_REDIRECT_URL = "login", "/", "login"
PASSWORD_RESET_TIMEOUT = 24 * 3600
AXES_FAILURE_LIMIT = "schedulerweb.core.accounts.logins.failure_limit"
AXES_CLIENT_IP_CALLABLE = "schedulerweb.core.accounts.logins.address_of"
AXES_DISABLE_ACCESS_LOG = True  # The audit log has them.
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "account/locked.html"
AXES_RESET_ON_SUCCESS = True

if SINGLE_SIGN_ON := read_provider():
    INSTALLED_APPS += ["allauth", "allauth.account", "allauth.socialaccount"]
    INSTALLED_APPS += ["allauth.socialaccount.providers.openid_connect", "schedulerweb.core.sso"]
    MIDDLEWARE += ["allauth.account.middleware.AccountMiddleware"]
    SOCIALACCOUNT_ADAPTER = "schedulerweb.core.sso.pages.Adapter"
    # It gets no tables, so one database suits every process and backup, with single sign-on or without.
    MIGRATION_MODULES = {"account": None, "socialaccount": None}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django": {"level": "ERROR"}},
}
