"""A small OpenID Connect provider on loopback. It insists on PKCE and signs its ID tokens."""

import hashlib
import json
import secrets
import threading
import time
from base64 import urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "ledger", "the-client-secret"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Provider(ThreadingHTTPServer):
    """Vouches for `person` at once. `claims` overrides what the ID token says."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = self.published_key = new_key()
        self.person, self.claims, self.grants = {}, {}, {}
        self.env = {
            "IRP_OIDC_ISSUER": self.url,
            "IRP_OIDC_CLIENT_ID": CLIENT_ID,
            "IRP_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        query = dict(parse_qsl(address.query))
        if address.path == "/.well-known/openid-configuration":
            names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
            self.reply({"issuer": provider.url} | {n: f"{provider.url}/{n}" for n in names})
        elif address.path == "/authorization_endpoint":
            # By way of a second origin, as a provider that federates does.
            onward = f"http://localhost:{provider.server_port}/approve?{address.query}"
            self.reply({}, 302, Location=onward)
        elif address.path == "/approve":
            provider.grants[code := secrets.token_hex()] = query
            back = urlencode({"code": code, "state": query["state"]})
            self.reply({}, 302, Location=f"{query['redirect_uri']}?{back}")
        elif address.path == "/jwks_uri":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(provider.published_key.public_key(), True)
            self.reply({"keys": [key | {"kid": "1", "alg": "RS256"}]})
        else:
            self.reply(provider.person)

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        grant = provider.grants.pop(form["code"], {})
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        if (
            grant.get("code_challenge") != urlsafe_b64encode(digest).decode().rstrip("=")
            or grant["redirect_uri"] != form["redirect_uri"]
            or form["client_secret"] != CLIENT_SECRET
        ):
            return self.reply({"error": "invalid_grant"}, 400)
        now = int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 300}
        claims |= {"sub": provider.person["sub"]} | provider.claims
        token = jwt.encode(claims, provider.key, "RS256", {"kid": "1"})
        self.reply({"access_token": secrets.token_hex(), "id_token": token})
