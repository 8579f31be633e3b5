"""A small OpenID Connect provider on loopback. It insists on PKCE and signs its ID tokens."""

import hashlib
import json
import secrets
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "ledger", "the+client/secret~is:long enough for HS256"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class Provider(ThreadingHTTPServer):
    """Vouches for `person` at once. `claims` overrides what the ID token says.

    `discovery` overrides its discovery document, where None leaves a key out.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.published_key, self.older_key = new_key(), new_key()
        self.grants, self.issued = {}, []
        self.reset()
        self.env = {
            "IRP_OIDC_ISSUER": self.url,
            "IRP_OIDC_CLIENT_ID": CLIENT_ID,
            "IRP_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.person, self.claims, self.discovery = {}, {}, {}
        self.key, self.algorithm, self.kid = self.published_key, "RS256", "1"
        self.clock_ahead, self.client_auth, self.secret = 0, "post", CLIENT_SECRET
        self.unescapes_basic, self.spends_code_on_refusal = True, False
        self.userinfo_status = 200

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
            usual = {"issuer": provider.url} | {n: f"{provider.url}/{n}" for n in names}
            self.reply({n: v for n, v in (usual | provider.discovery).items() if v is not None})
        elif address.path == "/authorization_endpoint":
            # By way of a second origin, as a provider that federates does.
            onward = f"http://localhost:{provider.server_port}/approve?{address.query}"
            self.reply({}, 302, Location=onward)
        elif address.path == "/approve":
            provider.grants[code := secrets.token_hex()] = query
            back = urlencode({"code": code, "state": query["state"]})
            self.reply({}, 302, Location=f"{query['redirect_uri']}?{back}")
        elif address.path == "/jwks_uri":
            keys = [
                jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), True)
                | ({"kid": str(number), "alg": "RS256"} if provider.kid else {})
                for number, key in enumerate([provider.older_key, provider.published_key])
            ]
            self.reply({"keys": keys})
        else:
            self.reply(provider.person, provider.userinfo_status)

    def client(self, form):
        """Its id and secret, if they came in the way that it is registered for."""
        if self.server.client_auth == "post":
            return form.get("client_id"), form.get("client_secret")
        pair = b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        return tuple(map(unquote_plus if self.server.unescapes_basic else str, pair.split(":", 1)))

    def do_POST(self):
        provider = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        provider.issued.append(form["code"])
        if self.client(form) != (CLIENT_ID, provider.secret):
            if provider.spends_code_on_refusal:
                provider.grants.pop(form["code"], None)
            return self.reply({"error": "invalid_client"}, 401)
        grant = provider.grants.pop(form["code"], {})
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        if (
            grant.get("code_challenge") != urlsafe_b64encode(digest).decode().rstrip("=")
            or grant["redirect_uri"] != form["redirect_uri"]
        ):
            return self.reply({"error": "invalid_grant"}, 400)
        now = int(time.time()) + provider.clock_ahead
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "nbf": now, "exp": now + 300}
        claims |= {"sub": provider.person["sub"]} | provider.claims
        header = {"kid": provider.kid} if provider.kid else {}
        token = jwt.encode(claims, provider.key, provider.algorithm, header)
        tokens = {"access_token": secrets.token_hex(), "id_token": token}
        provider.issued += tokens.values()
        self.reply(tokens)
