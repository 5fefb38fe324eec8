"""Signing a recording, and what `verify` and `replay` make of it."""

import hashlib
import json
import shutil
import stat

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from shadow_oracle.store import keys, signature

GOLDEN = "oracle/golden/old"


def make_key(project, name):
    public_path, _ = keys.generate(str(project.path / f"{name}.pem"))
    return keys.public_keys(keys.read_pem(public_path), name)


@pytest.fixture
def unsigned(project):
    project.cells({"id": "cli|a", "exec": {"args": []}}, {"id": "cli|b", "exec": {"args": []}})
    project.shadow("record", "--bin", project.program("old", r"printf 'one\r\ntwo\n'")).exits(0)
    project.trusted = make_key(project, "release")
    project.write("oracle/oracle.yaml", {"trusted_keys": ["{{root}}/release.pub.pem"]})
    return project


@pytest.fixture
def signed(unsigned):
    signature.sign(str(unsigned.path / GOLDEN), keys.private_key(keys.read_pem(unsigned.path / "release.pem"), "k"))
    return unsigned


def replay(project):
    return project.shadow("replay", "--candidate", "./old")


def test_replay_needs_a_trusted_signature(unsigned):
    replay(unsigned).exits(3, "is not signed")
    unsigned.shadow("verify", GOLDEN).exits(2, "is not signed")
    make_key(unsigned, "stranger")
    unsigned.shadow("sign", GOLDEN, "--key", "stranger.pem").exits(0)
    replay(unsigned).exits(3, "by no trusted key")
    unsigned.shadow("sign", GOLDEN, "--key", "release.pem").exits(0)
    replay(unsigned).exits(0)
    unsigned.shadow("verify", GOLDEN, "--key", "stranger.pub.pem").exits(0, "PASS 7 files")

    cell = unsigned.path / GOLDEN / "cells/cli__a.json"
    cell.write_text(cell.read_text().replace("two", "too"))
    replay(unsigned).exits(3, "cells/cli__a.json changed")
    unsigned.shadow("sign", GOLDEN, "--key", "stranger.pem").exits(0)
    unsigned.shadow("verify", GOLDEN).exits(2, "by no trusted key")


def test_every_file_is_covered_changed_removed_or_added(signed):
    top = signed.path / GOLDEN

    def refused(message):
        with pytest.raises(signature.Untrusted, match=message):
            signature.verify(str(top), signed.trusted)

    files = signed.tree(GOLDEN)
    del files["signature.json"], files[".gitattributes"]
    assert len(files) == 7
    for name, content in files.items():
        (top / name).write_bytes(content + b" ")
        refused(f"{name} changed")
        (top / name).unlink()
        refused(f"{name} removed")
        (top / name).write_bytes(content)
    for name in ("cells/cli__c.json", "raw/cli__c.json", "cells/signature.json", "notes"):
        (top / name).write_text("{}")
        refused(f"{name} added")
        (top / name).unlink()
    assert signature.verify(str(top), signed.trusted)[1] == 7


def test_the_list_of_digests_is_itself_signed(signed):
    ledger, path = signed.path / GOLDEN / "ledger.tsv", signed.path / GOLDEN / "signature.json"
    ledger.write_text(ledger.read_text().splitlines(keepends=True)[0])
    whole = json.loads(path.read_text())
    whole["files"]["ledger.tsv"] = hashlib.sha256(ledger.read_bytes()).hexdigest()
    path.write_text(json.dumps(whole))
    signed.shadow("verify", GOLDEN).exits(2, "its signature does not hold")
    for text in ("", "[]", json.dumps({**whole, "files": []}), json.dumps({**whole, "algorithm": "none"})):
        path.write_text(text)
        with pytest.raises(signature.Untrusted, match="is corrupt"):
            signature.verify(str(path.parent), signed.trusted)
    path.write_text(json.dumps({**whole, "format": 2}))
    signed.shadow("verify", GOLDEN).exits(3, "upgrade shadow-oracle")


def test_it_survives_autocrlf_and_a_missing_raw(signed):
    shutil.rmtree(signed.path / GOLDEN / "raw")
    for path in [*(signed.path / GOLDEN).rglob("*.*"), signed.path / "release.pub.pem"]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    signed.write(f"{GOLDEN}/.gitignore", "raw/\n")
    replay(signed).exits(0)
    make_key(signed, "second")
    signed.shadow("sign", GOLDEN, "--key", "second.pem").exits(0)
    signed.shadow("verify", GOLDEN).exits(0)


def test_rewriting_a_recording_takes_its_signature_away(signed):
    signed.shadow("renormalize", GOLDEN).exits(0)
    replay(signed).exits(3, "is not signed")


def test_a_binary_as_the_golden_must_be_pinned_instead(signed):
    signed.replay("./old", "./old").exits(3, "neither signed nor pinned")
    digest = hashlib.sha256((signed.path / "old").read_bytes()).hexdigest()
    signed.write("oracle/golden-digests.tsv", f"1\told\t{digest}\n")
    signed.replay("./old", "./old").exits(0)


def test_a_trusted_key_may_be_written_in_place_and_a_bad_one_is_an_error(signed):
    other = ec.generate_private_key(ec.SECP256R1()).public_key()
    signed.write(
        "oracle/ec.pem", other.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    signed.write("oracle/empty.pem", "")
    for listed, message in (
        ([], "lists no key"),
        (["gone.pem"], "cannot be read"),
        (["empty.pem"], "not an Ed25519 public key"),
        (["ec.pem"], "not an Ed25519 public key"),
        (["../release.pem"], "must stay secret"),
    ):
        signed.write("oracle/oracle.yaml", {"trusted_keys": listed})
        replay(signed).exits(3, "oracle.yaml:2: trusted_keys", message)
    signed.write("oracle/oracle.yaml", {"trusted_keys": (signed.path / "release.pub.pem").read_text()})
    replay(signed).exits(0)


def test_without_the_crypto_extra_the_check_is_not_skipped(signed):
    signed.write("hidden/cryptography/__init__.py", "raise ImportError")
    hidden = {"PYTHONPATH": str(signed.path / "hidden")}
    signed.shadow("replay", "--candidate", "./old", env=hidden).exits(3, "shadow-oracle[crypto]")


def test_keygen_writes_standard_pem_and_never_overwrites(unsigned):
    secret = {keys.PASSPHRASE_VARIABLE: "open sesame"}
    unsigned.shadow("keygen", "keys/ci.pem", env=secret).exits(0, "keys/ci.pub.pem")
    path = unsigned.path / "keys/ci.pem"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    public = serialization.load_pem_private_key(path.read_bytes(), b"open sesame").public_key()
    assert public == serialization.load_pem_public_key(path.with_name("ci.pub.pem").read_bytes())
    unsigned.shadow("keygen", "keys/ci.pem").exits(3, "never overwritten")
    unsigned.shadow("sign", GOLDEN, "--key", "keys/ci.pem").exits(3, "is encrypted")
    unsigned.shadow("sign", GOLDEN, "--key", "keys/ci.pub.pem").exits(3, "not an Ed25519 private key")
    unsigned.shadow("sign", "keys", "--key", "release.pem").exits(3, "not a recording")
    unsigned.shadow("verify", "keys").exits(3, "not a recording")
    unsigned.shadow("sign", GOLDEN, "--key", "keys/ci.pem", env=secret).exits(0)
