"""An OpenID Connect provider that logs in whoever `claims` describes, and a TLS proxy."""

import base64
import http.client
import json
import secrets
import threading
import time
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

CLIENT_ID, CLIENT_SECRET = "scheduler", "the client's secret"


@contextmanager
def serving(handler, tls, **attributes):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.handle_error = lambda *_: None  # A browser opens connections that it never uses.
        vars(server).update(attributes, url=f"https://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, headers, body=b""):
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class Proxy(Handler):
    """Its server has `upstream`, a port."""

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        hops = filter(None, [headers.get("x-forwarded-for"), self.client_address[0]])
        headers |= {"x-forwarded-for": ", ".join(hops), "x-forwarded-proto": "https"}
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        upstream.request(self.command, self.path, self.body(), headers)
        with upstream.getresponse() as response:
            passed = [each for each in response.getheaders() if each[0] not in ("Connection", "Transfer-Encoding")]
            self.answer(response.status, passed, response.read())
        upstream.close()

    do_POST = do_GET


class Provider(Handler):
    """Its server has `claims`, and `id_token`, which holds claims that replace the ID token's."""

    key, asked = ec.generate_private_key(ec.SECP256R1()), {}

    def json(self, data, status=200):
        self.answer(status, [("Content-Type", "application/json")], json.dumps(data).encode())

    def do_GET(self):
        url, target = self.server.url, urlsplit(self.path)
        if target.path == "/authorize":
            self.asked[code := secrets.token_hex()] = query = dict(parse_qsl(target.query))
            back = f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"
            self.answer(302, [("Location", back)])
        elif target.path == "/userinfo":
            self.json(self.server.claims, 200 if self.headers["Authorization"] == "Bearer access" else 401)
        else:
            endpoints = {f"{name}_endpoint": f"{url}/{name}" for name in ("token", "userinfo")}
            self.json(endpoints | {"issuer": url, "authorization_endpoint": f"{url}/authorize", "jwks_uri": url})

    def do_POST(self):
        given = dict(parse_qsl(self.body().decode()))
        asked = self.asked.pop(given["code"], {})
        challenge = base64.urlsafe_b64encode(sha256(given["code_verifier"].encode()).digest()).decode().rstrip("=")
        expected = (asked.get("code_challenge"), asked.get("redirect_uri"), CLIENT_ID, CLIENT_SECRET)
        if (challenge, given["redirect_uri"], given["client_id"], given["client_secret"]) != expected:
            self.json({"error": "invalid_grant"}, 400)
            return
        claims = {"iss": self.server.url, "aud": CLIENT_ID, "exp": time.time() + 600, "sub": self.server.claims["sub"]}
        token = jwt.encode(claims | self.server.id_token, jwt.Key.load(self.key, "ES256"), "ES256")
        self.json({"access_token": "access", "id_token": token})
