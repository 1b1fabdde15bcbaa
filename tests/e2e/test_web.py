"""The web config file: TLS, client certificates and passwords."""

import base64
import contextlib
import http.client
import shutil
import ssl
import time

import pytest
import yaml

from support.client import Client
from support.pacing import paces
from support.prometheus import Prometheus, scraping
from support.system import eventually, run

# Made by crypt(3), at the low cost of 5.
PASSWORD, HASH = "U*U", "$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW"
TLS = {"cert_file": "server.crt", "key_file": "server.key"}
RSA_128 = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
RSA = {"cert_file": "rsa.crt", "key_file": "rsa.key"}
VERIFIED = {**TLS, "client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")

    def issue(name, authority=None, *extensions, key=("ec", "-pkeyopt", "ec_paramgen_curve:P-256")):
        signer = ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key",
                  "-addext", "basicConstraints=CA:FALSE"] if authority else []
        run("openssl", "req", "-x509", "-newkey", *key,
            "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt",
            *signer, *(f"-addext={extension}" for extension in extensions), cwd=folder)

    for name in "ca", "other-ca":
        issue(name, None, "keyUsage=critical,keyCertSign")
    for name in "server", "renewed":
        issue(name, "ca", "subjectAltName=DNS:localhost,IP:127.0.0.1",
              "extendedKeyUsage=serverAuth")
    issue("client", "ca", "subjectAltName=IP:192.0.2.7,DNS:prometheus.example")
    issue("colleague", "ca", "subjectAltName=DNS:colleague.example")
    issue("outsider", "other-ca", "subjectAltName=DNS:prometheus.example")
    issue("rsa", "ca", "subjectAltName=DNS:localhost", "keyUsage=keyEncipherment",
          key=["rsa:2048"])
    issue("odd", "ca", key=("ec", "-pkeyopt", "ec_paramgen_curve:P-224"))
    return folder


@pytest.fixture
def guarded(new_daemon, pki):
    """Makes a daemon, not yet started, with this web config and the certificates beside it."""
    def make(*flags, **web):
        daemon = new_daemon()
        shutil.copytree(pki, daemon.folder / "web")
        daemon.web_file = daemon.folder / "web/web.yml"
        daemon.web_file.write_text(yaml.safe_dump(web))
        daemon.command += [f"--web.config.file={daemon.web_file}", *flags]
        return daemon
    return make


def https(daemon, pki, certificate=None, **options):
    context = ssl.create_default_context(cafile=pki / "ca.crt")
    if certificate:
        context.load_cert_chain(pki / f"{certificate}.crt", pki / f"{certificate}.key")
    return Client(daemon.tcp.address, tls=context, **options)


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


@pytest.mark.soak
def test_a_real_prometheus_scrapes_with_a_password_or_a_certificate(guarded, pki, tmp_path):
    by_password = guarded(tls_server_config=TLS, basic_auth_users={"prom": HASH}).start()
    by_certificate = guarded(tls_server_config=VERIFIED).start()

    def job(name, daemon, certificate=None, **keys):
        tls = {"ca_file": f"{pki}/ca.crt"}
        if certificate:
            tls.update(cert_file=f"{pki}/{certificate}.crt", key_file=f"{pki}/{certificate}.key")
        return scraping(daemon.tcp, job_name=name, scheme="https", tls_config=tls,
                        **keys)["scrape_configs"][0]

    config = {**scraping(), "scrape_configs": [
        job("password", by_password, basic_auth={"username": "prom", "password": PASSWORD}),
        job("guess", by_password, basic_auth={"username": "prom", "password": "guess"}),
        job("certificate", by_certificate, "client"),
        job("outsider", by_certificate, "outsider")]}
    with Prometheus(tmp_path, config) as prometheus:
        for name in "password", "certificate":
            assert prometheus.value(f'pmc_exporter_build_info{{job="{name}"}}') == 1
        for name in "guess", "outsider":
            assert prometheus.value(f'up{{job="{name}"}}') == 0
        assert sum("401" in error for error in prometheus.errors()) == 2


def test_only_an_allowed_certificate_gets_more_than_the_probes(guarded, pki):
    sans = {**VERIFIED, "client_allowed_sans": ["prometheus.example"]}
    daemon = guarded(tls_server_config=sans).start()
    token = daemon.put("permissions/1", {"token": True}).json["token"]
    assert https(daemon, pki, "client").scrape()
    for certificate in None, "outsider", "colleague", "server":
        client = https(daemon, pki, certificate, headers={"Authorization": f"Bearer {token}"})
        assert "certificate" in client.get("/metrics").problem(401)["detail"]
        assert client.get("/-/healthy").status == 200


def test_a_certificate_that_is_optional_must_still_be_good(guarded, pki):
    optional = {**VERIFIED, "client_auth_type": "VerifyClientCertIfGiven"}
    daemon = guarded(tls_server_config=optional).start()
    for certificate, status in (None, 200), ("client", 200), ("server", 401):
        assert https(daemon, pki, certificate).get("/metrics").status == status


def test_a_password_or_a_token_opens_what_is_otherwise_anonymous(guarded):
    daemon = guarded("--log.level=debug", basic_auth_users={"prom": HASH}).start()
    refusal = daemon.tcp.get("/metrics")
    assert refusal.status == 401 and refusal.headers["WWW-Authenticate"].startswith("Basic")
    for _ in range(2):  # the second time, the right password is cached
        for user, password, status in [("prom", PASSWORD, 200), ("prom", "U*V", 401),
                                       ("prom", "", 401), ("nobody", PASSWORD, 401)]:
            assert daemon.tcp.get("/metrics", headers=basic(user, password)).status == status
    daemon.tcp.get("groups", headers=basic("prom", PASSWORD)).problem(401)

    token = daemon.put("permissions/1", {"token": True}).json["token"]
    assert daemon.tcp.scrape(headers={"Authorization": f"bearer {token}"})
    assert daemon.tcp.get("/-/ready").status == 200
    assert PASSWORD not in daemon.log and HASH not in daemon.log


@pytest.mark.root
@pytest.mark.parametrize("web", [{"basic_auth_users": {"a": HASH}},
                                 {"tls_server_config": VERIFIED}])
def test_the_control_socket_is_no_way_around_the_web_config(guarded, web):
    daemon = guarded(**web).start()
    stranger = daemon.as_user(50001)
    assert [stranger.get(path).status for path in ("/metrics", "/", "pmus", "/-/ready")] == \
        [403, 403, 403, 200]
    assert daemon.scrape()


def test_a_certificate_is_renewed_without_a_restart_and_a_bad_one_is_not(guarded, pki):
    def served():
        with https(daemon, pki).connect() as connection:
            return connection.getpeercert()["subject"][0][0][1]

    daemon = guarded(tls_server_config=TLS).start()
    shutil.copy(pki / "renewed.crt", daemon.folder / "web/server.crt")
    assert served() == "server" and "the last good one stays" in daemon.log
    shutil.copy(pki / "renewed.key", daemon.folder / "web/server.key")
    assert served() == "renewed"


def test_a_connection_does_not_outlive_its_authority(guarded, pki):
    def status():
        connection.request("GET", "/metrics")
        response = connection.getresponse()
        response.read()
        return response.status

    daemon = guarded(tls_server_config=VERIFIED).start()
    connection = http.client.HTTPSConnection(*daemon.tcp.address,
                                             context=https(daemon, pki, "client").tls)
    assert status() == 200
    shutil.copy(pki / "other-ca.crt", daemon.folder / "web/ca.crt")
    daemon.post("/-/reload").expect(200)
    eventually(lambda: status() == 401)
    connection.close()


def test_tls_cannot_be_switched_off_by_a_reload(guarded, pki):
    daemon = guarded(tls_server_config=TLS).start()
    daemon.web_file.write_text("")
    assert "restart" in daemon.post("/-/reload").problem(400)["hint"]
    assert https(daemon, pki).scrape()


def test_versions_and_headers_are_honoured_and_the_harmless_noted(guarded, pki):
    daemon = guarded(tls_server_config={"cert": (pki / "server.crt").read_text(),
                                        "key": (pki / "server.key").read_text(),
                                        "min_version": "TLS13"},
                     http_server_config={"http2": True, "headers": {"X-Frame-Options": "deny"}})
    client = https(daemon.start(), pki)
    assert client.get("/metrics").headers["X-Frame-Options"] == "deny" and "http2" in daemon.log
    client.tls.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(OSError):
        client.connect()


@pytest.mark.parametrize("web, complaint", [
    ({"tls_server_config": {**TLS, "cipher_suites": ["X"]}}, 'cipher_suites: "X" is not a known'),
    ({"tls_server_config": {**TLS, "curve_preferences": ["X"]}}, 'curve_preferences: "X" is not'),
    ({"tls_server_config": {**TLS, "max_version": "TLS12", "cipher_suites": [RSA_128]}},
     "cipher_suites: none of these suits"),
    ({"tls_server_config": {"cert_file": "odd.crt", "key_file": "odd.key"}}, "a trial handshake"),
    ({"tls_server_config": {**TLS, "max_version": "TLS11"}}, "max_version: this is below"),
    ({"tls_server_config": {**TLS, "client_ca_file": "ca.crt"}}, "this type verifies none"),
    ({"tls_server_config": {**TLS, "key_file": "client.key"}}, "do not match"),
    ({"tls_server_config": {**TLS, "key_file": "absent"}}, "key_file: cannot read"),
    ({"tls_config": TLS}, "tls_config: unknown field"),
    ({"rate_limit": {"interval": "1 week"}}, "rate_limit.interval: this is not a duration"),
    ({"basic_auth_users": {"prom": HASH.replace("$05$", "$20$")}}, "at a cost above 19"),
    ({"basic_auth_users": {"prom": "hunter2"}}, "basic_auth_users.prom: this is not a bcrypt"),
    ({"basic_auth_users": "prom:hunter2"}, "not a mapping"),
    ({"http_server_config": {"headers": {"X-Frame-Options": "a\r\nb: c"}}}, "line break"),
])
def test_what_cannot_be_honoured_safely_is_refused_by_name(guarded, web, complaint):
    status, output = guarded(**web).refusal("--config.check")
    assert status == 1 and "web.yml:" in output and complaint in output and "hunter2" not in output


@pytest.mark.root
@pytest.mark.parametrize("auth_type, certificate, password, is_paced", [
    ("NoClientCert", None, True, False), ("VerifyClientCertIfGiven", "client", False, False),
    ("VerifyClientCertIfGiven", None, False, True),
    ("RequireAnyClientCert", "client", False, True)])
def test_a_password_or_a_verified_certificate_is_not_paced(guarded, pki, auth_type, certificate,
                                                           password, is_paced):
    authority = {} if password else {"client_ca_file": "ca.crt"}
    daemon = guarded(tls_server_config={**TLS, "client_auth_type": auth_type, **authority},
                     basic_auth_users={"prom": HASH} if password else {}).start()
    client = https(daemon, pki, certificate, uid=50001,
                   headers=basic("prom", PASSWORD) if password else {})
    assert paces(client) == is_paced


def test_guessing_is_slowed_down_and_a_cached_password_is_not(guarded):
    slow = HASH.replace("$05$", "$10$")
    daemon = guarded(basic_auth_users={"prom": HASH, "slow": slow}).start()
    assert daemon.tcp.scrape(headers=basic("prom", PASSWORD))
    assert any(daemon.tcp.attempt("GET", "/metrics", headers=basic("slow", guess)).status == 429
               for guess in range(200))
    assert daemon.tcp.attempt("GET", "/metrics", headers=basic("prom", PASSWORD)).status == 200


@pytest.mark.root
def test_a_crowd_that_guesses_does_not_keep_out_a_password_that_is_not_yet_cached(guarded):
    daemon = guarded(basic_auth_users={"prom": HASH, "slow": HASH.replace("$05$", "$11$")}).start()
    with contextlib.ExitStack() as stack:
        for uid in range(50001, 50021):
            guesser = http.client.HTTPConnection("localhost")
            guesser.sock = stack.enter_context(Client(daemon.tcp.address, uid=uid).connect())
            guesser.request("HEAD", "/metrics", headers=basic("slow", "guess"))
        assert daemon.tcp.get("/-/ready").status == 200
        prometheus = Client(daemon.tcp.address, headers=basic("prom", PASSWORD), timeout=300)
        assert prometheus.attempt("GET", "/metrics").status == 200


def test_a_slow_hash_holds_up_neither_other_requests_nor_the_exit(guarded):
    daemon = guarded(basic_auth_users={"slow": HASH.replace("$05$", "$19$"), "prom": HASH}).start()
    assert daemon.tcp.scrape(headers=basic("prom", PASSWORD))
    guess = http.client.HTTPConnection(*daemon.tcp.address)
    guess.request("GET", "/metrics", headers=basic("slow", "guess"))  # half a minute's work
    for _ in range(3):
        assert daemon.tcp.scrape(headers=basic("prom", PASSWORD))
    daemon.stop()
    with pytest.raises(ConnectionError):
        guess.getresponse()


def test_passwords_that_arrive_together_each_get_their_own_verdict(guarded):
    daemon = guarded(basic_auth_users={f"u{i}": HASH for i in range(12)}).start()
    clients = [http.client.HTTPConnection(*daemon.tcp.address) for _ in range(12)]
    for i, client in enumerate(clients):
        client.request("HEAD", "/metrics", headers=basic(f"u{i}", PASSWORD if i % 3 else "guess"))
    assert [client.getresponse().status for client in clients] == [401, 200, 200] * 4
    for client in clients:
        client.close()


NAMED = {**VERIFIED, "client_allowed_sans": ["prometheus.example"]}


@pytest.mark.parametrize("before, after, certificate", [
    ({"basic_auth_users": {"prom": HASH}}, None, None),
    ({"tls_server_config": VERIFIED}, {"tls_server_config": TLS}, None),
    ({"tls_server_config": NAMED}, {"tls_server_config": VERIFIED}, "colleague"),
], ids=["passwords", "certificates", "names"])
def test_protection_is_dropped_only_by_a_reload_and_with_a_warning(guarded, pki, before, after,
                                                                   certificate):
    daemon = guarded(**before).start()
    client = https(daemon, pki, certificate) if after else daemon.tcp
    daemon.web_file.write_text(yaml.safe_dump(after) if after else "")
    assert client.get("/metrics").status == 401
    assert "would drop" in daemon.log and "level=warn" not in daemon.log
    daemon.post("/-/reload").expect(200)
    assert client.get("/metrics").status == 200
    assert 'level=warn msg="the web config now protects less"' in daemon.log


def test_a_start_with_an_empty_web_config_is_warned_of(guarded):
    assert 'level=warn msg="the web config asks for no password' in guarded().start().log


def negotiated(daemon, pki, version, ciphers="ALL", curve=None):
    """The cipher that such a client gets, in OpenSSL's words, or None."""
    client = https(daemon, pki)
    client.tls.minimum_version = client.tls.maximum_version = ssl.TLSVersion[version]
    client.tls.set_ciphers(ciphers)
    if curve:
        client.tls.set_ecdh_curve(curve)
    try:
        with client.connect() as connection:
            return connection.cipher()[0]
    except OSError:
        return None


def test_only_the_listed_suites_that_suit_the_key_are_offered(guarded, pki):
    suites = [RSA_128, "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", "TLS_AES_128_GCM_SHA256",
              "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", "TLS_RSA_WITH_AES_128_CBC_SHA"]
    daemon = guarded(tls_server_config={**TLS, "cipher_suites": suites}).start()
    offered = {negotiated(daemon, pki, "TLSv1_2", cipher["name"])
               for cipher in ssl.create_default_context().get_ciphers()
               if cipher["protocol"] == "TLSv1.2"}
    assert offered == {None, "ECDHE-ECDSA-AES256-GCM-SHA384"}
    assert negotiated(daemon, pki, "TLSv1_2", "ECDHE-ECDSA-AES128-SHA")
    assert negotiated(daemon, pki, "TLSv1_3")


def test_only_the_listed_curves_are_offered(guarded, pki):
    daemon = guarded(tls_server_config={**RSA, "curve_preferences": ["CurveP521"]}).start()
    for version in "TLSv1_2", "TLSv1_3":
        assert negotiated(daemon, pki, version, curve="secp521r1")
        assert not negotiated(daemon, pki, version, curve="prime256v1")


def test_a_certificate_that_does_not_list_digital_signature_is_served(guarded, pki):
    daemon = guarded(tls_server_config=RSA).start()
    assert negotiated(daemon, pki, "TLSv1_2") and https(daemon, pki).scrape()


def test_empty_values_are_absent_ones(guarded, pki):
    empty = {"cert": "", "client_ca_file": "", "client_auth_type": "", "cipher_suites": []}
    daemon = guarded(tls_server_config={**TLS, **empty}, rate_limit={"interval": 0, "burst": 0})
    assert https(daemon.start(), pki).scrape()


def test_with_no_authority_of_its_own_it_trusts_only_the_systems(guarded, pki):
    daemon = guarded(tls_server_config={**VERIFIED, "client_ca_file": ""}).start()
    for certificate in None, "client":
        assert https(daemon, pki, certificate).get("/metrics").status == 401
    assert "any authority that this system trusts" in daemon.log


def test_the_rate_limit_allows_a_burst_over_tcp_and_spares_the_socket(guarded):
    daemon = guarded(rate_limit={"interval": "1.5h", "burst": 3}).start()
    assert [daemon.tcp.get("/metrics").status for _ in range(3)] == [200] * 3
    assert "rate_limit" in daemon.tcp.get("/metrics").problem(429)["detail"]
    assert daemon.scrape()


def test_the_rate_limit_lets_one_more_through_in_each_interval(guarded):
    daemon = guarded(rate_limit={"interval": "0.05s", "burst": 1}).start()
    began = time.monotonic()
    for _ in range(3):
        eventually(lambda: daemon.tcp.get("/-/ready").status == 200)
    assert time.monotonic() - began >= 0.1
