"""Asks any route of tests/core/routes.txt as one user, and undoes what that changed."""

import json
import re
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from schedulerweb.core import accounts
from schedulerweb.core.models import Role
from tests.support.defining import ADMIN

RANKS = ["anyone", "user", "viewer", "operator", "editor", "admin", "root", "nobody"]


class Walker:
    def __init__(self, name, rank, client=None):
        self.name, self.rank = name, rank
        self.pages, self.api = client or Client(HTTP_HOST="localhost"), Client(HTTP_HOST="localhost")
        if client:
            token = accounts.create_token(ADMIN, client.user, "walk", Role.ADMIN)
            self.api.defaults["HTTP_AUTHORIZATION"] = f"Bearer {token}"

    def reaches(self, level):
        rank = "admin" if self.name == "outsider" and level.endswith("*") else self.rank
        return RANKS.index(rank) >= RANKS.index(level.removesuffix("*"))

    def ask(self, route, method, path, query, body):
        """The response, its text and the tables that it wrote. All of that is undone."""
        client, written = self.api if route.is_api else self.pages, set()
        cookies = {name: cookie.value for name, cookie in client.cookies.items()}

        def note_writes(execute, sql, parameters, many, context):
            result = execute(sql, parameters, many, context)
            table = re.match(r'\s*(INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "?(\w+)', sql)
            if table and (context["cursor"].rowcount or "RETURNING" in sql):
                written.add(table[2])
            return result

        if method == "GET" or (route.is_api and body is None):
            data, content_type = "", ""
        elif body and "files" in body:
            upload = SimpleUploadedFile("upload", body["files"].encode())
            data, content_type = encode_multipart(BOUNDARY, body | {"files": upload}), MULTIPART_CONTENT
        elif route.is_api:
            data, content_type = json.dumps(body), "application/json"
        else:
            data, content_type = urlencode(body or {}), "application/x-www-form-urlencoded"
        client.raise_request_exception = False
        with transaction.atomic(), connection.execute_wrapper(note_writes):
            response = client.generic(method, f"/{path}?{urlencode(query)}", data, content_type)
            text = response.getvalue().decode(errors="replace")
            transaction.set_rollback(True)
        client.cookies.clear()
        client.cookies.load(cookies)
        return response, text, written - {"django_session"}


def methods_of(route, path, client):
    if not route.pattern.startswith("api/"):
        return ["GET", "POST"]
    return client.options(f"/{path}").get("Allow", "GET").split(", ")
