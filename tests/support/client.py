"""HTTP calls to a daemon, over TCP or its control socket."""

import http.client
import json
import os
import socket
import time

from support.metrics import Metrics


class Response:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.body = response.read()

    @property
    def json(self):
        return json.loads(self.body)

    def expect(self, *statuses):
        """The JSON body, if there is one, of a response with one of these statuses."""
        assert self.status in statuses, f"{self.status}: {self.body[:2000]}"
        return self.json if self.body and "json" in self.headers["Content-Type"] else None

    def problem(self, status):
        """The problem document, which must name a cause and a remedy."""
        document = self.expect(status)
        assert self.headers["Content-Type"] == "application/problem+json"
        assert document["status"] == status and document["detail"] and document["hint"]
        return document


class Client:
    """`address` is a socket's path or (host, port). A path without a first slash is the API's."""

    def __init__(self, address, uid=None, headers=None, tls=None, timeout=30):
        self.address, self.uid, self.tls, self.timeout = address, uid, tls, timeout
        self.headers = headers or {}

    def connect(self):
        own = os.geteuid()
        os.seteuid(own if self.uid is None else self.uid)  # whose the kernel will say it is
        try:
            connection = self._dial()
        finally:
            os.seteuid(own)
        if self.tls:
            return self.tls.wrap_socket(connection, server_hostname="localhost")
        return connection

    def _dial(self):
        if isinstance(self.address, tuple):
            return socket.create_connection(self.address, self.timeout)
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(str(self.address))
        except OSError:
            connection.close()
            raise
        connection.settimeout(self.timeout)
        return connection

    def request(self, *arguments, **options):
        """Waits out a caller's share of the daemon's time, which a slow machine soon uses up."""
        for _ in range(100):
            response = self.attempt(*arguments, **options)
            if response.status != 429 or b"daemon's time" not in response.body:
                break
            time.sleep(0.2)
        return response

    def attempt(self, method, path, body=None, headers=None):
        if not isinstance(body, (bytes, str, type(None))):
            body = json.dumps(body)
        connection = http.client.HTTPConnection("localhost")
        connection.sock = self.connect()
        try:
            connection.request(method, path if path.startswith("/") else f"/api/v1/{path}", body,
                               {**self.headers, **(headers or {})})
            return Response(connection.getresponse())
        finally:
            connection.close()

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def put(self, path, body=None, **options):
        return self.request("PUT", path, body, **options)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def patch(self, path, body=None, **options):
        return self.request("PATCH", path, body, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def arm(self, path, **spec):
        return self.put(path, spec).expect(201)

    def read(self, path):
        return self.get(path).expect(200)

    def scrape(self, query="", **options):
        response = self.get(f"/metrics{query}", **options)
        response.expect(200)
        return Metrics(response.body.decode())


class Server(Client):
    """A client of a program that it started itself, which has a `process` and a `log`."""

    def _ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self.get("/-/ready").status == 200
        except OSError:
            return False
