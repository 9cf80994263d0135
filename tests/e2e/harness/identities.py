"""Throwaway certificates, nkeys and JWTs, made with the openssl command in the current directory."""

import base64
import binascii
import json
from pathlib import Path

from harness.processes import run


def certify(name, authority=None, host=None):
    """Makes NAME.pem and NAME.key. Without an authority it is one."""
    signer = ("-CA", f"{authority}.pem", "-CAkey", f"{authority}.key") if authority else ()
    names = ("-addext", f"subjectAltName={host}") if host else ()
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key")
    run("openssl", "req", "-x509", *key, "-subj", f"/CN={name}", *signer, *names, "-out", f"{name}.pem")


def _spell_key(data):
    return base64.b32encode(data + binascii.crc_hqx(data, 0).to_bytes(2, "little")).decode().rstrip("=")


def _spell_part(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Nkey:
    """kind is "O" for an operator, "A" for an account or "U" for a user."""

    def __init__(self, kind):
        self._path = f"{kind}.der"
        run("openssl", "genpkey", "-algorithm", "ed25519", "-outform", "DER", "-out", self._path)
        run("openssl", "pkey", "-in", self._path, "-pubout", "-outform", "DER", "-out", "public.der")
        prefix = (ord(kind) - ord("A")) << 3
        self.public = _spell_key(bytes([prefix]) + Path("public.der").read_bytes()[-32:])
        seed_prefix = ((ord("S") - ord("A")) << 11 | prefix << 3).to_bytes(2, "big")
        self.seed = _spell_key(seed_prefix + Path(self._path).read_bytes()[-32:])

    def issue(self, subject, **claims):
        """A JWT about another key."""
        body = {"iss": self.public, "sub": subject.public, "iat": 1, "nats": {"version": 2, **claims}}
        head = {"typ": "JWT", "alg": "ed25519-nkey"}
        signed = ".".join(_spell_part(json.dumps(part).encode()) for part in (head, body))
        Path("signed").write_text(signed)
        run("openssl", "pkeyutl", "-sign", "-rawin", "-inkey", self._path, "-in", "signed", "-out", "signature")
        return f"{signed}.{_spell_part(Path('signature').read_bytes())}"
